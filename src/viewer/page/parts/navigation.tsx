import { useContext } from 'preact/hooks';
import type { Reply, TableFacts, ViewName } from '../../replies.ts';
import { typedTime } from '../../times.ts';
import { type Address, Asked, hrefOf } from '../address.ts';
import { marksOf } from '../words.ts';

export const TITLES: Record<ViewName, string> = {
  tables: 'Tables',
  model: 'Model',
  loads: 'Loads',
  load: 'Load',
  rows: 'Time travel',
  changes: 'Changes',
  key: 'One key',
};

const currentIf = (isCurrent: boolean) => (isCurrent ? 'page' : undefined);

export function Sidebar({ address, reply }: { address: Address; reply?: Reply }) {
  const { view, parameters } = address;
  const tableView = view === 'rows' || view === 'changes' ? view : 'loads';
  return (
    <nav class="sidebar" aria-label="Database">
      <a class="brand" href="/">
        <img src="/icon.svg" alt="" width="20" height="20" />
        Rireki <span lang="ja">履歴</span>
      </a>
      {(['tables', 'model'] as const).map((name) => (
        <a key={name} href={hrefOf(name)} aria-current={currentIf(view === name)}>
          {TITLES[name]}
        </a>
      ))}
      <p class="database">{reply?.database}</p>
      {reply?.tables.map((table) => (
        <a key={table} href={hrefOf(tableView, { table })} aria-current={currentIf(table === parameters.get('table'))}>
          {table}
        </a>
      ))}
    </nav>
  );
}

/** The times that the other tabs are to show. From a load's page, they are those at which its changes can be seen. */
function timesOf({ view, parameters }: Address, reply: Reply, zone: string) {
  const entry = view === 'load' ? (reply as Reply<'load'>).content?.entries[0] : undefined;
  if (!entry) return { at: parameters.get(view === 'changes' ? 'to' : 'at'), knownAt: parameters.get('known-at') };
  const pastTime = marksOf(entry).length ? entry.covers.at(-1) : undefined;
  return { at: pastTime && typedTime(pastTime, zone), knownAt: typedTime(entry.time, zone) };
}

export function TableHeading({ table, reply }: { table: TableFacts; reply: Reply }) {
  const address = useContext(Asked);
  const { at, knownAt } = timesOf(address, reply, table.timezone);
  // A view that has no use for one of these still hands it on to the next.
  const hrefOfTab = (view: ViewName) =>
    hrefOf(view, {
      table: table.name,
      [view === 'changes' ? 'to' : 'at']: at ?? undefined,
      'known-at': knownAt ?? undefined,
      search: address.parameters.get('search') ?? undefined,
    });
  const currentTab = address.view === 'load' ? 'loads' : address.view;
  return (
    <header>
      <h1>{table.name}</h1>
      <p class="quiet">
        Keyed by <bdi>{table.key.join(', ')}</bdi> · times in {table.timezone}
      </p>
      <nav class="tabs" aria-label="Views of this table">
        {(['loads', 'rows', 'changes', 'key'] as const).map((view) => (
          <a
            key={view}
            href={view === address.view ? hrefOf(view, {}, address.parameters) : hrefOfTab(view)}
            aria-current={currentIf(view === currentTab)}
          >
            {TITLES[view]}
          </a>
        ))}
      </nav>
    </header>
  );
}
