// Fetch this page again, and change only what differs: scroll, focus and open sections stay.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    fresh.hasAttribute(name) ? old.setAttribute(name, fresh.getAttribute(name)) : old.removeAttribute(name);
  }
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const fits = (node) => node?.nodeName === wanted.nodeName && node.id === wanted.id;
    let match = next;
    while (wanted.id && match && !fits(match)) match = match.nextSibling;
    if (!fits(match)) {
      old.insertBefore(wanted, next);
      continue;
    }
    while (next !== match) (next = next.nextSibling).previousSibling.remove();
    next = match.nextSibling;
    morph(match, wanted);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

let shown;
async function refresh() {
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    // A page that says what is wrong, such as that its run was removed, is an answer too.
    const text = await response?.text().catch(() => null);
    document.getElementById("offline").hidden = Boolean(text);
    if (text && text !== shown) {
      shown = text;
      const fresh = new DOMParser().parseFromString(text, "text/html");
      document.title = fresh.title;
      morph(document.querySelector("main"), fresh.querySelector("main"));
    }
  }
  setTimeout(refresh, document.querySelector(".running") ? 1000 : 3000);
}
setTimeout(refresh, 1000);
