import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def test_each_promise_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "security.md").read_text()))
    sources = (path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert named
    assert named - {name for source in sources for name in re.findall(r"def (test_\w+)", source)} == set()


def test_each_link_to_a_section_finds_its_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#(.*?)\)", page.read_text())
    ]
    assert links
    assert [
        (page.name, anchor)
        for page, target, anchor in links
        if anchor not in anchors(page.parent / (target or page.name))
    ] == []


def test_each_link_between_pages_leads_somewhere():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []


def test_each_source_path_that_the_docs_name_exists():
    folders = "bench|deploy|docs|mcp_tools|models|providers|routes|services|tests|ui|\\.ci"
    paths = [
        (page.name, path)
        for page in PAGES
        for path in re.findall(rf"[`\s]((?:{folders})/[\w./@-]*)", page.read_text())
    ]
    assert paths
    assert [(name, path) for name, path in paths if not (ROOT / path.rstrip(".")).exists()] == []
