/** Everything that the page asks of its server. */
import { useEffect, useState } from 'preact/hooks';
import type { Reply } from '../replies.ts';
import { type Address, hrefOf, type Parameters } from './address.ts';

const UNREACHABLE = 'The viewer does not answer. Start `rireki ui` again, then try again.';
/** A count is costly, and wasted on a time that the user only slides past. */
const LINGERING_MILLISECONDS = 500;
/** Each look at the log opens the database, and may be billed. So the pauses grow while the page is left alone. */
const WATCHING = { firstMilliseconds: 15_000, growth: 1.25 };

export interface Shown {
  address: Address;
  reply: Reply;
}

/** The last reply, which stays until the next one has come. */
export function useReply(address: Address): Shown | undefined {
  const [shown, setShown] = useState<Shown>();
  useEffect(() => {
    const asking = new AbortController();
    async function ask(more?: Parameters): Promise<void> {
      const reply: Reply = await fetch(hrefOf(`${address.view}.json`, more, address.parameters), asking)
        .then((response) => response.json())
        .catch((): Reply => ({ database: '', tables: [], recipes: [], error: UNREACHABLE }));
      if (asking.signal.aborted) return;
      setShown({ address, reply });
      if (reply.content && 'isUncounted' in reply.content) setTimeout(ask, LINGERING_MILLISECONDS, { counted: 'true' });
    }
    void ask();
    return () => asking.abort();
  }, [address]);
  return shown;
}

/** For how many whole seconds the page has been `waiting`. */
export function useSecondsWaited(waiting: boolean): number {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    if (!waiting) return setSeconds(0);
    const started = performance.now();
    const ticking = setInterval(() => setSeconds(Math.round((performance.now() - started) / 1000)), 1000);
    return () => clearInterval(ticking);
  }, [waiting]);
  return waiting ? seconds : 0;
}

/** How many log entries have been made since the reply. It looks from time to time, and whenever the user comes back. */
export function useNewerEntries(shown: Shown | undefined): number {
  const [news, setNews] = useState<{ since: Shown; count: number }>();
  useEffect(() => {
    const logSize = shown?.reply.logSize;
    if (!shown || logSize === undefined) return;
    const watching = new AbortController();
    const href = hrefOf('log-size.json', { table: shown.address.parameters.get('table') ?? undefined });
    const look = async () => {
      if (document.hidden) return;
      // A look that fails is no news. The user's next request will say what is wrong.
      const size: unknown = await fetch(href, watching)
        .then((response) => response.json())
        .catch(() => undefined);
      if (typeof size === 'number') setNews({ since: shown, count: size - logSize });
    };
    let timer: ReturnType<typeof setTimeout>;
    const lookAfter = (pause: number) => {
      timer = setTimeout(() => look().then(() => watching.signal.aborted || lookAfter(pause * WATCHING.growth)), pause);
    };
    lookAfter(WATCHING.firstMilliseconds);
    for (const event of ['focus', DOWNLOADED]) addEventListener(event, look, watching);
    return () => {
      watching.abort();
      clearTimeout(timer);
    };
  }, [shown]);
  return news && news.since === shown ? Math.max(news.count, 0) : 0;
}

/** A download has the rows of its own moment, so it is a good time to learn that the page is behind. */
const DOWNLOADED = 'downloaded';

/** Saves a file. It goes through the page, because the browser would not say why a plain link had failed. */
export async function download(href: string, signal: AbortSignal): Promise<void> {
  const unreachable = () => Promise.reject(new Error(UNREACHABLE));
  const response = await fetch(href, { signal }).catch(unreachable);
  if (!response.ok) throw new Error(await response.text());
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await response.blob().catch(unreachable));
  link.download = decodeURIComponent(response.headers.get('Content-Disposition')?.split("''")[1] ?? '');
  link.click();
  URL.revokeObjectURL(link.href);
  dispatchEvent(new Event(DOWNLOADED));
}
