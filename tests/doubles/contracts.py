"""The services' published schemas, against which the doubles check each request.

Without the folder of public test files the doubles still answer, and a warning names the skipped checks.
"""

import json
import os
import warnings
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

_JSON_TYPES = {"string": str, "boolean": bool, "integer": int, "array": list, "object": dict}


@cache
def _document(name):
    folder = os.environ.get("KALENDS_TEST_DATA")
    if not folder:
        warnings.warn(
            f"Skipped the doubles' checks against {name}: KALENDS_TEST_DATA is not set.", stacklevel=1
        )
        return None
    return json.loads(Path(folder, "contracts", name).read_text())


def google_method(resource, name):
    document = _document("calendar.v3.json")
    if document is None:
        return None
    method = document["resources"][resource]["methods"][name]
    return {**method, "parameters": {**document["parameters"], **method.get("parameters", {})}}


def google_faults(value, schema, where=""):
    """Null clears a field, so it fits everywhere."""
    if "$ref" in schema:
        schema = _document("calendar.v3.json")["schemas"][schema["$ref"]]
    if value is None or schema["type"] == "any":
        return []
    if not isinstance(value, _JSON_TYPES[schema["type"]]):
        return [f"{where} is no {schema['type']}"]
    if isinstance(value, list):
        return [fault for item in value for fault in google_faults(item, schema["items"], where)]
    faults = []
    for name, part in value.items() if isinstance(value, dict) else ():
        known = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
        faults += google_faults(part, known, f"{where}.{name}") if known else [f"{where}.{name} is unknown"]
    return faults


@cache
def _graph_validator(kind):
    document = _document("graph-v1.0-calendar.schema.json")
    return document and Draft202012Validator({**document, "$ref": f"#/$defs/{kind}"})


def graph_faults(value, kind):
    validator = _graph_validator(kind)
    return [error.message for error in validator.iter_errors(value)] if validator else []


def graph_unknown(names, kind):
    validator = _graph_validator(kind)
    return set(names) - set(validator.schema["$defs"][kind]["properties"]) if validator else set()
