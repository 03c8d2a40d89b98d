// The half of a sign-in that other ports of this host cannot get. routes/browser_keys.py is the server's side.
const kalendsKey = {
  // Makes the key on first use. It is empty if the browser blocks local storage.
  read() {
    try {
      if (!/^[0-9a-f]{64}$/.test(localStorage.getItem("browser_key"))) {
        const bytes = crypto.getRandomValues(new Uint8Array(32));
        localStorage.setItem("browser_key", Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""));
      }
      return localStorage.getItem("browser_key");
    } catch {
      return "";
    }
  },
  // Loads a page or a download of this site with a ticket.
  open({ pathname, search, hash }) {
    const form = Object.assign(document.createElement("form"), { method: "post", action: "/resume" });
    const value = pathname + search + hash;
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "next", value }));
    document.body.append(form);
    form.style.display = "none";
    form.submit();
  },
};

document.addEventListener("formdata", ({ target: form, formData }) => {
  if (form.method === "post" && new URL(form.action).origin === location.origin) {
    formData.set("browser_key", kalendsKey.read());
  }
});

{
  const search = location.search.replace(/[?&]_ticket=[\w=-]*$/, "");
  if (search !== location.search) {
    history.replaceState(history.state, "", location.pathname + search + location.hash);
    // Links get their ticket at once. That saves a request, and a download leaves the open page in place.
    window.addEventListener("click", (event) => {
      const link = event.target.closest("a[href]");
      const isPlainClick = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || event.button);
      if (!link || !isPlainClick || event.defaultPrevented || !["", "_self"].includes(link.target)) return;
      const isHere = link.pathname === location.pathname && link.search === location.search;
      if (link.href.startsWith(`${location.origin}/`) && !isHere) {
        event.preventDefault();
        kalendsKey.open(link);
      }
    });
  }
}
