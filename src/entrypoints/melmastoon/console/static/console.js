// What every page shares: live parts, keys, confirmations and the help drawer. The pages work without it.

const CLICKS = "recentClicks";
const recentClicks = () => JSON.parse(sessionStorage.getItem(CLICKS) ?? "[]");

/** A part with data-live is fetched again every few seconds, for as long as its new copy has data-live too. */
async function refresh(part, shown) {
  await new Promise((resolve) => setTimeout(resolve, Number(part.dataset.every ?? 2000)));
  let fresh;
  if (!document.hidden) {
    const response = await fetch(part.dataset.live).catch(() => null);
    if (response?.status === 401) return location.reload();
    if (response?.ok) fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(part.id);
  }
  if (!fresh || fresh.outerHTML === shown) return refresh(part, shown);
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const html = fresh.outerHTML;
  part.replaceWith(fresh);
  if (focused) [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
  if (fresh.dataset.live) refresh(fresh, html);
}
for (const part of document.querySelectorAll("[data-live]")) refresh(part, part.outerHTML);

function selectLines(field, { from, to }) {
  const lines = field.value.split("\n");
  const endOf = (count) => lines.slice(0, count).join("\n").length;
  field.closest("details")?.setAttribute("open", "");
  field.setSelectionRange(from > 1 ? endOf(from - 1) + 1 : 0, endOf(Number(to)));
  field.focus();
}

document.addEventListener("click", ({ target }) => {
  const control = target.closest("a, button");
  if (control && !control.closest("#help") && !control.dataset.opens) {
    const name = (control.firstChild?.textContent ?? "").trim().slice(0, 38);
    if (name) sessionStorage.setItem(CLICKS, JSON.stringify([...recentClicks(), name].slice(-5)));
  }
  if (control?.dataset.opens) document.getElementById(control.dataset.opens).showModal();
  if (control?.dataset.edits) {
    const editor = document.getElementById(control.dataset.edits);
    editor.open = true;
    editor.querySelector("textarea, input:not([type=hidden]), select").focus();
  }
  if (control?.dataset.shows) selectLines(control.form.elements[control.dataset.shows], control.dataset);
  if (target.matches("[data-selects]")) target.select();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form) {
    return target.form.requestSubmit(target.form.querySelector("button.primary"));
  }
  if (key === "Escape" && target.matches("main :is(input, textarea, select)")) return target.blur();
  // A key that is held down must not decide one review after another.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (target.closest("input, textarea, select, dialog")) return;
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  const rows = [...document.querySelectorAll("[data-row]")];
  if (control) control.click();
  else if (key === "j" || key === "k") rows[Math.max(0, rows.indexOf(target) + (key === "j" ? 1 : -1))]?.focus();
  else return;
  event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.hasAttribute("aria-busy") || (form.dataset.confirm && !confirm(form.dataset.confirm))) {
    return event.preventDefault();
  }
  form.setAttribute("aria-busy", "true");
  if (!form.dataset.into) return;
  event.preventDefault();
  form.elements.clicks.value = recentClicks().join("\n");
  const into = document.getElementById(form.dataset.into);
  const response = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
  if (response?.ok) into.innerHTML = await response.text();
  else into.textContent = "That did not go through. Reload the page and try again.";
  form.removeAttribute("aria-busy");
});

// The back button restores a page as it was left.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.removeAttribute("aria-busy");
});
