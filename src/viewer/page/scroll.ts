/** The window scrolls, and so does a grid that is wider than its card. */

const remembered = new Map<string, { left: number; top: number }[]>();
const grids = () => [...document.querySelectorAll('.scroller')];
const scrollers = () => [document.documentElement, ...grids()];

export function rememberScroll(visit: string): void {
  // While a reply is awaited, what is on show belongs to another visit.
  if (document.querySelector('main[aria-busy=true]')) return;
  remembered.set(
    visit,
    scrollers().map(({ scrollLeft, scrollTop }) => ({ left: scrollLeft, top: scrollTop })),
  );
}

export function restoreScroll(visit: string): void {
  const places = remembered.get(visit) ?? [];
  for (const [at, scroller] of scrollers().entries()) scroller.scrollTo(places[at] ?? { left: 0, top: 0 });
}

export function scrollGridsToTop(): void {
  for (const grid of grids()) grid.scrollTop = 0;
}

/** Brings the start of a newly turned page into view, if it has been scrolled past. */
export function scrollToStartOf(part: Element | null): void {
  scrollGridsToTop();
  if (part && part.getBoundingClientRect().top < 0) part.scrollIntoView();
}
