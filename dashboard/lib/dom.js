// Building and updating the page. Strings only ever become text nodes.

/** @typedef {Node | string | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Attributes that are false or missing are left out, and functions become handlers.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (!child) return [];
  return [typeof child === "string" ? document.createTextNode(child) : child];
}

/**
 * Makes `parent` show `content` while keeping the nodes that it can, so that focus and selected
 * text outlive a poll. Nodes pair up by tag, class and `data-key`. A form is never touched,
 * and a busy button stays busy.
 * @param {Element} parent @param {Child} content
 */
export function update(parent, content) {
  const focused = document.activeElement;
  updateChildren(parent, nodes(content));
  // Moving a row blurs it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return "";
  return `${node.tagName} ${node.classList[0]} ${node.getAttribute("data-key")}`;
}

/** @param {Element} parent @param {Node[]} wanted */
function updateChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((fresh) => {
    const kept = spare.get(identity(fresh))?.shift();
    if (kept) updateNode(kept, fresh);
    return kept ?? fresh;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let place = parent.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else parent.insertBefore(child, place);
  }
}

/** @param {Node} kept @param {Node} fresh */
function updateNode(kept, fresh) {
  if (kept instanceof HTMLFormElement) return;
  if (!(kept instanceof Element && fresh instanceof Element)) {
    if (kept.nodeValue !== fresh.nodeValue) kept.nodeValue = fresh.nodeValue;
    return;
  }
  if (kept.ariaBusy) fresh.ariaBusy = kept.ariaBusy;
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value) kept.setAttribute(name, value);
  }
  Reflect.set(kept, "onclick", Reflect.get(fresh, "onclick"));
  updateChildren(kept, [...fresh.childNodes]);
}
