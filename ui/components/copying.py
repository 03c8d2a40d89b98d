"""Text that is meant to be copied."""

from nicegui import html, ui

from ui.components.buttons import icon_button
from ui.components.layout import box

# Copying happens in the browser's own click, because Safari allows it nowhere else.
_COPY = """async (event) => {
    await Quasar.copyToClipboard(event.target.closest('.k-copy').querySelector('code').textContent);
    Quasar.Notify.create({message: 'Copied', icon: 'check', classes: 'k-toast', timeout: 1500});
}"""


def copy_field(label: str, value: str) -> ui.element:
    """One value, such as a key or a link."""
    return _copyable(label, value, "k-copy")


def code_block(label: str, code: str) -> ui.element:
    """A command or a configuration file, with its line breaks."""
    return _copyable(label, code, "k-copy k-code-block")


def _copyable(label: str, text: str, classes: str) -> ui.element:
    with box("k-labelled").props("role=group") as container:
        container.props["aria-label"] = label
        ui.label(label).classes("k-label")
        with ui.element().classes(classes):
            html.code(text)
            icon_button("content_copy", f"Copy: {label}").on("click", js_handler=_COPY)
    return container
