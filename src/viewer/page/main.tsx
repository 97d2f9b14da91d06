import { type ComponentType, render } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import type { ViewName } from '../replies.ts';
import { Asked, useAddress } from './address.ts';
import { Zone } from './parts/cells.tsx';
import { Downloading, useDownloads } from './parts/downloads.tsx';
import { Sidebar, TableHeading, TITLES } from './parts/navigation.tsx';
import { Failure, NewerEntries, Waiting } from './parts/notices.tsx';
import { type Shown, useNewerEntries, useReply, useSecondsWaited } from './requests.ts';
import { Changes } from './views/changes.tsx';
import { Key } from './views/key.tsx';
import { Load } from './views/load.tsx';
import { Loads } from './views/loads.tsx';
import { Model } from './views/model.tsx';
import type { TableViewProps, ViewProps } from './views/props.ts';
import { Rows } from './views/rows.tsx';
import { Tables } from './views/tables.tsx';

const VIEWS = { tables: Tables, model: Model, loads: Loads, load: Load, rows: Rows, changes: Changes, key: Key };

/** Addresses with the same subject have the same controls. */
const subjectOf = ({ view, parameters }: Shown['address']) => `${view} ${parameters.get('table')}`;

function Content({ address, reply }: Shown) {
  const { table, error } = reply;
  if (error && !table) return <Failure message={error} />;
  const View = VIEWS[address.view] as ComponentType<ViewProps<ViewName> & Partial<TableViewProps<ViewName>>>;
  return (
    <Zone.Provider value={table?.timezone ?? 'UTC'}>
      {table && <TableHeading table={table} reply={reply} />}
      <View key={subjectOf(address)} {...reply} address={address} />
    </Zone.Provider>
  );
}

function App() {
  const address = useAddress();
  const shown = useReply(address);
  const isBusy = shown?.address !== address;
  const waited = useSecondsWaited(isBusy);
  const newerEntries = useNewerEntries(shown);
  const downloads = useDownloads();
  useEffect(() => {
    const { parameters, view } = address;
    const title = [TITLES[view], view === 'load' && parameters.get('load')].filter(Boolean).join(' ');
    document.title = [parameters.getAll('key').join(', '), parameters.get('table'), title, 'Rireki']
      .filter(Boolean)
      .join(' · ');
  }, [address]);
  useLayoutEffect(() => {
    // By the next frame, the charts have their heights.
    const frame = requestAnimationFrame(() => shown?.address.arrive?.());
    return () => cancelAnimationFrame(frame);
  }, [shown?.address]);
  const isElsewhere = shown && subjectOf(shown.address) !== subjectOf(address);
  return (
    <Asked.Provider value={isElsewhere ? shown.address : address}>
      <a class="skip" href="#content">
        Skip to the content
      </a>
      <Sidebar address={address} reply={shown?.reply} />
      <main id="content" tabIndex={-1} aria-busy={isBusy} inert={isElsewhere} class={waited ? 'outdated' : undefined}>
        <Downloading.Provider value={downloads.start}>
          {shown && !(isElsewhere && waited) && <Content {...shown} />}
        </Downloading.Provider>
      </main>
      <div class="notices">
        <Waiting seconds={waited} />
        {!isBusy && <NewerEntries count={newerEntries} address={address} />}
        {downloads.notices}
      </div>
    </Asked.Provider>
  );
}

render(<App />, document.body);
