/** The URL is the page's only state, so that every view can be shared. */
import { createContext } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ViewName } from '../replies.ts';
import { rememberScroll, restoreScroll, scrollGridsToTop } from './scroll.ts';

export type Parameters = Record<string, string | string[] | undefined>;

export interface Address {
  view: ViewName;
  parameters: URLSearchParams;
  /** Scrolls to where the user should be, once its content is on show. */
  arrive?(): void;
}

interface Move extends Pick<Address, 'arrive'> {
  /** It takes the place of the present address in the browser's history. */
  replaces?: boolean;
}

export function hrefOf(path: string, parameters: Parameters = {}, base?: URLSearchParams): string {
  const query = new URLSearchParams(base);
  for (const [name, value] of Object.entries(parameters)) {
    query.delete(name);
    for (const part of Array.isArray(value) ? value : value ? [value] : []) query.append(name, part);
  }
  return `/${path}${query.size ? `?${query}` : ''}`;
}

export function currentAddress(): Address {
  return {
    view: (location.pathname.slice(1) || 'tables') as ViewName,
    parameters: new URLSearchParams(location.search),
  };
}

/** The address that the user has asked for. Controls show it, while the content may still answer an earlier one. */
export const Asked = createContext(currentAddress());

/** Each entry of the browser's history gets a name, under which its scroll is kept. */
function visitName(): string {
  if (!history.state) history.replaceState(crypto.randomUUID(), '');
  return history.state;
}

let visit = visitName();
let onMove: (address: Address) => void = () => undefined;

function go(href: string, { replaces, arrive }: Move = {}): void {
  rememberScroll(visit);
  if (replaces) history.replaceState(visit, '', href);
  else history.pushState(null, '', href);
  visit = visitName();
  onMove({ ...currentAddress(), arrive });
}

/** Changes some parameters of this view, and goes back to its first page. */
export function adjust(parameters: Parameters, move?: Move): void {
  const { view, parameters: base } = currentAddress();
  go(hrefOf(view, { page: undefined, ...parameters }, base), { arrive: scrollGridsToTop, ...move });
}

/** Writes parameters into the URL that say what the page already shows. */
export function pin(parameters: Parameters): void {
  const { view, parameters: base } = currentAddress();
  history.replaceState(visit, '', hrefOf(view, parameters, base));
}

export function reload(parameters: Parameters = {}): void {
  const { view, parameters: base } = currentAddress();
  go(hrefOf(view, parameters, base), { replaces: true });
}

export const isPlainClick = (event: MouseEvent) => !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);

function followLink(event: MouseEvent): void {
  const link = (event.target as Element).closest('a');
  const href = link?.getAttribute('href');
  if (!href?.startsWith('/') || link?.hasAttribute('download') || !isPlainClick(event)) return;
  event.preventDefault();
  go(href, { arrive: () => scrollTo(0, 0) });
}

function followHistory(): void {
  // A link within the page, such as the one that skips the navigation, makes an entry that has no name yet.
  const isWithinPage = !history.state;
  rememberScroll(visit);
  const name = visitName();
  visit = name;
  if (!isWithinPage) onMove({ ...currentAddress(), arrive: () => restoreScroll(name) });
}

export function useAddress(): Address {
  const [address, setAddress] = useState(currentAddress);
  useEffect(() => {
    const ending = new AbortController();
    // The browser would restore the scroll before the content has come.
    history.scrollRestoration = 'manual';
    onMove = setAddress;
    addEventListener('popstate', followHistory, ending);
    document.addEventListener('click', followLink, ending);
    return () => ending.abort();
  }, []);
  return address;
}
