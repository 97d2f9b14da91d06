import { createContext } from 'preact';
import { useCallback, useContext, useState } from 'preact/hooks';
import { messageOf } from '../../../model/errors.ts';
import { Asked, currentAddress, hrefOf, isPlainClick, type Parameters } from '../address.ts';
import { download } from '../requests.ts';
import { Notice } from './notices.tsx';

const FORMATS = { csv: 'CSV', xlsx: 'Excel' };

/** Starts the download of an address. */
export const Downloading = createContext<(href: string) => void>(() => undefined);

/** Downloads belong to the whole page, so that one can still report its failure after the user has moved on. */
export function useDownloads() {
  const [jobs, setJobs] = useState<{ stopping: AbortController; error?: string }[]>([]);
  const forget = useCallback((stopping: AbortController) => {
    stopping.abort();
    setJobs((all) => all.filter((job) => job.stopping !== stopping));
  }, []);
  const start = useCallback(
    (href: string) => {
      const stopping = new AbortController();
      setJobs((all) => [...all.filter(({ error }) => !error), { stopping }]);
      download(href, stopping.signal).then(
        () => forget(stopping),
        (cause) =>
          setJobs((all) => all.map((job) => (job.stopping === stopping ? { stopping, error: messageOf(cause) } : job))),
      );
    },
    [forget],
  );
  const notices = jobs.map(({ stopping, error }, at) => (
    <Notice
      key={at}
      isAlert={Boolean(error)}
      action={{ name: error ? 'Close' : 'Cancel', run: () => forget(stopping) }}
    >
      {error ? `The download failed. ${error}` : 'Preparing the download…'}
    </Notice>
  ));
  return { start, notices };
}

/** A click applies what was being typed, and so the address is read at the click. `parameters` choose a part of the view. */
export function DownloadLinks({ parameters }: { parameters?: Parameters }) {
  const [asked, start] = [useContext(Asked), useContext(Downloading)];
  return Object.entries(FORMATS).map(([format, name]) => {
    const hrefAt = (address: typeof asked) =>
      hrefOf(`${address.view}.${format}`, { page: undefined, ...parameters }, address.parameters);
    function onClick(event: MouseEvent): void {
      if (!isPlainClick(event)) return;
      event.preventDefault();
      start(hrefAt(currentAddress()));
    }
    return (
      <a key={format} class="button" href={hrefAt(asked)} download aria-label={`Download as ${name}`} onClick={onClick}>
        ↓ {name}
      </a>
    );
  });
}
