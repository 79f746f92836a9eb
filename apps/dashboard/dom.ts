export type Child = Node | string | false | undefined | readonly Child[];
type Attributes = Record<string, string | number | boolean | undefined>;

const nodesOf = (child: Child): (Node | string)[] =>
  Array.isArray(child) ? child.flatMap(nodesOf) : child ? [child as Node | string] : [];

/** Makes an element. A string always becomes text, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/** Replaces what `root` holds, and keeps the reader's place: the focus, and how far each box is scrolled. */
export function redraw(root: Element, ...children: Child[]): void {
  const nameOf = (element: Element): string =>
    element.tagName + (element.getAttribute('href') ?? element.getAttribute('aria-label') ?? element.textContent);
  const places = (): HTMLElement[] => [...root.querySelectorAll<HTMLElement>('a, button, select, [tabindex]')];
  const boxes = (): Element[] => [...root.querySelectorAll('.scroll, pre')];
  const focused = places().find((place) => place === document.activeElement);
  const scrolls = new Map(boxes().map((box) => [nameOf(box), [box.scrollLeft, box.scrollTop] as const]));
  root.replaceChildren(...nodesOf(children));
  for (const box of boxes()) box.scrollTo(...(scrolls.get(nameOf(box)) ?? [0, 0]));
  if (focused)
    places()
      .find((place) => nameOf(place) === nameOf(focused))
      ?.focus({ preventScroll: true });
}
