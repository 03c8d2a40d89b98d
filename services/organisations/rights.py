"""What an actor may do in an organisation: their role, capped by the access's scopes."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlmodel import col, select

from models.system.database import Db, lock, upsert
from models.tables.base import MAX_ID
from models.tables.organisations import ActiveOrganisation, Organisation, OrganisationMember, Role
from models.tables.reservations import ResourceType
from models.values.actor import Actor
from models.values.errors import Forbidden, Invalid, NotFound, Reason
from services.access.actions import FAMILIES

LIST_TYPES = "resourceTypes.list"
SET_ACTIVE = "organisations.active.set"
_CHOOSING = ("organisations.list", SET_ACTIVE)
_WORKING = tuple(a.key for a in FAMILIES["reservations"].actions if a.key not in (*_CHOOSING, LIST_TYPES))
_BILLING = tuple(action.key for action in FAMILIES["billing"].actions)


@dataclass(frozen=True)
class OrganisationRights:
    actor: Actor
    organisation: Organisation
    role: Role

    @property
    def type_ids(self) -> frozenset[int] | None:
        """The only resource types that exist for this actor, or None for all."""
        return self.actor.actions.get(LIST_TYPES)

    def allows_type(self, type_id: int) -> bool:
        return self.type_ids is None or type_id in self.type_ids

    def has(self, role: Role) -> bool:
        return self.role.includes(role)

    def require(self, role: Role) -> None:
        if not self.has(role):
            who = "the user's" if self.actor.is_assistant else "your"
            raise Forbidden(
                f"This needs the role {role} in the organisation, and {who} role is {self.role}. "
                "An admin of the organisation can change it.",
                reason=Reason.ROLE,
            )


def rights_in(
    db: Db,
    actor: Actor,
    organisation_id: int,
    role: Role = Role.VIEWER,
    action: str | None = None,
    *,
    locked: bool = False,
) -> OrganisationRights:
    """Load the actor's rights in an organisation, and require at least `role`.

    Without `action`, assistants are refused. Pass `locked` before changing anything.
    """
    if not 0 < organisation_id <= MAX_ID:
        raise _no_such_organisation()
    if action is None:
        actor.require_in_person()
    else:
        actor.require(action)
    organisation = (
        lock(db, Organisation, organisation_id) if locked else db.get(Organisation, organisation_id)
    )
    own_role = db.exec(
        select(OrganisationMember.role).where(
            OrganisationMember.organisation_id == organisation_id, OrganisationMember.user_id == actor.user.id
        )
    ).first()
    if organisation is None or own_role is None:
        raise _no_such_organisation()
    if action and not _holds(_organisation_scope(actor, action), organisation_id):
        raise Forbidden(
            f"This access has {action} for other organisations than the active one. "
            "Switch with primecal_organisations_active_set, or ask the user to grant it here.",
            reason=Reason.ORGANISATION_SCOPE,
        )
    rights = OrganisationRights(actor, organisation, Role(own_role))
    rights.require(role)
    return rights


def list_rights(db: Db, actor: Actor, action: str = "organisations.list") -> list[OrganisationRights]:
    """The actor's rights in each of the user's organisations that is in the scope of `action`."""
    return _within(db, actor, _organisation_scope(actor, action))


def find_active_id(db: Db, actor: Actor) -> int | None:
    """The organisation that the access works in: its stored choice if still in scope, or the only one."""
    candidates = _activatable(db, actor)
    if len(candidates) == 1:
        return candidates[0]
    stored = select(ActiveOrganisation.organisation_id).where(ActiveOrganisation.access_id == actor.access_id)
    if (chosen := db.exec(stored).first()) in candidates:
        return chosen
    if type_ids := actor.actions.get(LIST_TYPES):
        owners = select(ResourceType.organisation_id).where(col(ResourceType.id).in_(type_ids))
        candidates = list(set(db.exec(owners)).intersection(candidates))
    return candidates[0] if len(candidates) == 1 else None


def active_id(db: Db, actor: Actor) -> int:
    if (found := find_active_id(db, actor)) is not None:
        return found
    if not _activatable(db, actor):
        raise Forbidden(
            "The user belongs to no organisation that this access may use. "
            "They can create or join one, and grant it, in Kalends.",
            reason=Reason.NO_ORGANISATION,
        )
    advice = (
        "Choose one with primecal_organisations_active_set."
        if actor.may(SET_ACTIVE)
        else f"Ask the user to grant {SET_ACTIVE}, or to limit this access to one organisation."
    )
    raise Invalid(
        f"Several organisations are in scope, and none is active. {advice}", reason=Reason.NONE_ACTIVE
    )


def set_active(db: Db, actor: Actor, organisation_id: int) -> OrganisationRights:
    # One outside the scope answers like one that does not exist.
    if not actor.in_scope(SET_ACTIVE, organisation_id):
        raise _no_such_organisation()
    rights = rights_in(db, actor, organisation_id, action=SET_ACTIVE)
    chosen = {"organisation_id": organisation_id}
    insert = upsert(ActiveOrganisation).values(access_id=actor.access_id, **chosen)
    db.connection().execute(insert.on_conflict_do_update(index_elements=["access_id"], set_=chosen))
    return rights


def organisation_choices(db: Db, actor: Actor, role: Role = Role.VIEWER) -> dict[int, str]:
    """Id → name of those in which the user has at least `role`, for the consent screen."""
    actor.require_in_person()
    return {each.organisation.id: each.organisation.name for each in list_rights(db, actor) if each.has(role)}


def resource_type_choices(db: Db, actor: Actor) -> dict[int, str]:
    """Id → name with its organisation's, for the consent screen."""
    names = organisation_choices(db, actor)
    query = select(ResourceType).where(
        col(ResourceType.organisation_id).in_(names), ~col(ResourceType.archived)
    )
    found = db.exec(query.order_by(col(ResourceType.organisation_id), col(ResourceType.name)))
    return {each.id: f"{each.name} ({names[each.organisation_id]})" for each in found}


def _activatable(db: Db, actor: Actor) -> list[int]:
    keys = [SET_ACTIVE] if actor.may(SET_ACTIVE) else _granted(actor, (*_WORKING, *_BILLING, LIST_TYPES))
    scope = _union(_organisation_scope(actor, key) for key in keys) if keys else None
    return [each.organisation.id for each in _within(db, actor, scope)]


def _within(db: Db, actor: Actor, scope: frozenset[int] | None) -> list[OrganisationRights]:
    query = select(Organisation, OrganisationMember.role).join(OrganisationMember)
    found = db.exec(query.where(OrganisationMember.user_id == actor.user.id).order_by(col(Organisation.name)))
    return [OrganisationRights(actor, each, Role(role)) for each, role in found if _holds(scope, each.id)]


def _organisation_scope(actor: Actor, action: str) -> frozenset[int] | None:
    if action != LIST_TYPES:
        return actor.scope(action)
    # This action's ids are resource types, so its organisations come from the most similar grants.
    if working := _granted(actor, _WORKING):
        return _union(map(actor.scope, working))
    for keys in (_CHOOSING, _BILLING):
        if scoped := [ids for key in keys if (ids := actor.scope(key))]:
            return _union(scoped)
    return None


def _granted(actor: Actor, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if actor.may(key)]


def _union(scopes: Iterable[frozenset[int] | None]) -> frozenset[int] | None:
    joined: frozenset[int] = frozenset()
    for scope in scopes:
        if scope is None:
            return None
        joined |= scope
    return joined


def _holds(scope: frozenset[int] | None, organisation_id: int) -> bool:
    return scope is None or organisation_id in scope


def _no_such_organisation() -> NotFound:
    return NotFound("No such organisation.", advice="List the organisations to get the valid ids.")
