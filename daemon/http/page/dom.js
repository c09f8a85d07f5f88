// Changes the page in place, so that focus and selected text outlast each second's update. Users'
// text only ever goes into text nodes.

export const byId = (id) => document.getElementById(id);
const templates = document.getElementsByTagName("template");
export const copyOf = (template) => document.importNode(templates.namedItem(template).content, true);

// A figure that is selected by itself stands still, so that it can be copied.
export function setText(element, text) {
  if (element.textContent === text) return;
  const selection = getSelection();
  const held = !selection.isCollapsed && element.contains(selection.anchorNode) && element.contains(selection.focusNode);
  if (!held) element.textContent = text;
}

// Hides an element that has nothing to say.
export function setMessage(element, text) {
  element.hidden = !text;
  setText(element, text);
}

const keys = new WeakMap();

// Gives `parent` a child for each item, in order, and returns them. A child stays for as long as its
// key does. Moving one would clear its focus or selection, so the others move round it.
export function arrange(parent, items, keyOf, create) {
  const old = new Map([...parent.children].map((child) => [keys.get(child), child]));
  const children = items.map((item) => {
    const key = keyOf(item);
    const child = old.get(key) ?? create(item);
    old.delete(key);
    keys.set(child, key);
    return child;
  });
  for (const child of old.values()) child.remove();
  const holding = (node) => children.find((child) => child.contains(node));
  const selection = getSelection();
  const pinned = (!selection.isCollapsed && holding(selection.anchorNode)) || holding(document.activeElement);
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next || child === pinned) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  return children;
}
