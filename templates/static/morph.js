// Changes a part of the page in place, so that focus, selection, scrolling and typed text survive.

/**
 * Makes an element like another. Children are matched by id, or else by order.
 * What is marked data-keep is left as it is, even if the server no longer sends it.
 * @param {Element} shown
 * @param {Element} next
 */
export function morph(shown, next) {
  if (shown.hasAttribute("data-keep") || shown.isEqualNode(next)) return;
  copyAttributes(shown, next);
  if (shown instanceof HTMLTextAreaElement) return;

  const wanted = new Set(Array.from(next.children, idOf));
  /** @type {Map<string, Element>} */
  const named = new Map();
  for (const child of Array.from(shown.children)) {
    if (!idOf(child)) continue;
    if (wanted.has(idOf(child))) named.set(idOf(child), child);
    else if (!isPrecious(child)) child.remove();
  }

  let at = shown.firstChild;
  for (const child of Array.from(next.childNodes)) {
    const match = idOf(child) ? named.get(idOf(child)) : unnamedLike(child, at);
    if (!match || match.nodeName !== child.nodeName) {
      shown.insertBefore(child, at);
      continue;
    }
    if (match === at) at = at.nextSibling;
    else if (idOf(match)) at = bringForward(match, at);
    else at = dropUntil(match, at);
    if (match instanceof Element && child instanceof Element) morph(match, child);
    else if (match instanceof CharacterData) setText(match, child.nodeValue ?? "");
  }
  dropUntil(null, at);
}

/** A form's id property is hidden by a field named id. @param {Node} node */
const idOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/** @param {Node} node */
function isPrecious(node) {
  if (!(node instanceof Element)) return false;
  const fields = [node, ...node.querySelectorAll("textarea")];
  return node.hasAttribute("data-keep") || fields.some((f) => f instanceof HTMLTextAreaElement && f.value !== f.defaultValue);
}

/**
 * Finds the node that stands for one without an id, looking past white space only.
 * @param {Node} child
 * @param {ChildNode | null} at
 */
function unnamedLike(child, at) {
  while (child instanceof Element && at instanceof Text && !at.data.trim()) at = at.nextSibling;
  return at && !idOf(at) ? at : null;
}

/**
 * Moves the nodes in the way, and not one that has the focus, since moving a node takes the focus from it.
 * @param {ChildNode} match
 * @param {ChildNode | null} at
 */
function bringForward(match, at) {
  if (!match.contains(document.activeElement)) {
    at?.before(match);
    return at;
  }
  const between = [];
  for (; at && at !== match; at = at.nextSibling) between.push(at);
  match.after(...between);
  return match.nextSibling;
}

/**
 * Removes the nodes from at up to end, and returns the one after end.
 * @param {ChildNode | null} end
 * @param {ChildNode | null} at
 */
function dropUntil(end, at) {
  while (at && at !== end) {
    const following = at.nextSibling;
    if (!isPrecious(at)) at.remove();
    at = following;
  }
  return end?.nextSibling ?? null;
}

/**
 * Appends where it can, which keeps a selection in a growing log.
 * @param {CharacterData} node
 * @param {string} text
 */
function setText(node, text) {
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
}

/**
 * @param {Element} shown
 * @param {Element} next
 */
function copyAttributes(shown, next) {
  const readers = ["open", "tabindex"]; // what the reader has opened or moved to stays so
  for (const { name } of Array.from(shown.attributes)) {
    if (!next.hasAttribute(name) && !readers.includes(name)) shown.removeAttribute(name);
  }
  const kept = shown instanceof HTMLInputElement && shown.type === "text" && inUse(shown.form) ? ["open", "value"] : ["open"];
  for (const { name, value } of next.attributes) {
    if (shown.getAttribute(name) !== value && !kept.includes(name)) shown.setAttribute(name, value);
  }
}

/** What such a form was filled in with is part of what the reader means to send. @param {HTMLFormElement | null} form */
const inUse = (form) => form && (form.contains(document.activeElement) || isPrecious(form));
