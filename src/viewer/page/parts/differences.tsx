/** Rows that differ, with their old and new values. Changes and a load's page both show them. */
import type { ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import type { Cell, Differences, TableFacts } from '../../replies.ts';
import { type Address, Asked, adjust } from '../address.ts';
import { grouped } from '../words.ts';
import { Badge, Value } from './cells.tsx';
import { Toggle } from './controls.tsx';
import { type GridColumn, PagedGrid, tableColumns } from './grid.tsx';
import { Empty } from './notices.tsx';

/** With no more values than this, a change cannot be out of sight. */
const FEW_VALUES = 4;

export function kindCounts({ kinds }: Differences): string {
  return ['added', 'changed', 'removed'].map((kind) => `${grouped(kinds[kind] ?? 0)} ${kind}`).join(' · ');
}

/** Each column that changed, and in how many rows. */
function ChangedColumns({ table, counts }: { table: TableFacts; counts: number[] }) {
  return (
    <span class="changed-columns">
      {table.values.map(
        (name, at) =>
          Boolean(counts[at]) && (
            <span key={name}>
              <bdi>{name}</bdi> <span class="quiet">{grouped(counts[at] ?? 0)}</span>{' '}
            </span>
          ),
      )}
    </span>
  );
}

function Difference({ kind, earlier, later }: { kind?: Cell; earlier?: Cell; later?: Cell }) {
  const [old, now] = [
    <del key="old">
      <Value cell={kind === 'removed' ? (later ?? earlier) : earlier} />
    </del>,
    <ins key="now">
      <Value cell={later} />
    </ins>,
  ];
  if (kind !== 'changed') return kind === 'added' ? now : old;
  if (earlier !== later)
    return [
      old,
      <span key="arrow" class="quiet">
        {' → '}
      </span>,
      now,
    ];
  return (
    <span class="quiet">
      <Value cell={later} />
    </span>
  );
}

function KindFilter({ kinds }: Pick<Differences, 'kinds'>) {
  const chosen = useContext(Asked).parameters.get('kind') ?? '';
  return (
    <fieldset class="choices" aria-label="Kind of change">
      {['', ...Object.keys(kinds)].map((kind) => (
        <button key={kind} type="button" aria-pressed={kind === chosen} onClick={() => adjust({ kind })}>
          {kind || 'all'}
          {kind && <span class="quiet"> {grouped(kinds[kind] ?? 0)}</span>}
        </button>
      ))}
    </fieldset>
  );
}

interface DifferencesProps {
  table: TableFacts;
  differences: Differences;
  address: Address;
  /** The moment as of which a key's link shows its history. */
  knownAt?: string | null;
  /** More columns, to follow the key. */
  details?: GridColumn<Cell[]>[];
  /** What to say if nothing differs at all. */
  children: ComponentChildren;
}

export function DifferenceGrid({ table, differences, address, knownAt, details = [], children }: DifferencesProps) {
  const { page, changedColumns } = differences;
  const { key, values } = table;
  const later = (row: Cell[], at: number) => row[key.length + at];
  const earlier = (row: Cell[], at: number) => row[key.length + values.length + at];
  const isWide = values.length > FEW_VALUES;
  const mayNarrow = isWide && changedColumns.some(Boolean);
  const isNarrowed = useContext(Asked).parameters.get('columns') === 'changed' && mayNarrow;
  const own = tableColumns(table, page.columns, knownAt);
  const names: GridColumn<Cell[]> = {
    name: 'Changed columns',
    cell: (row) =>
      row.at(-1) === 'changed' && (
        <bdi class="value">{values.filter((_, at) => earlier(row, at) !== later(row, at)).join(', ')}</bdi>
      ),
  };
  const columns: GridColumn<Cell[]>[] = [
    { name: 'Change', staysInView: true, cell: (row) => <Badge kind={String(row.at(-1))} /> },
    ...own.slice(0, key.length),
    ...(mayNarrow ? [names] : []),
    ...details,
    ...own
      .slice(key.length)
      .map((column, at) => ({
        ...column,
        cell: (row: Cell[]) => <Difference kind={row.at(-1)} earlier={earlier(row, at)} later={later(row, at)} />,
      }))
      .filter((_, at) => !isNarrowed || changedColumns[at]),
  ];
  const isFiltered = ['search', 'kind'].some((name) => address.parameters.get(name));
  return (
    <>
      <div class="bar filters">
        <KindFilter kinds={differences.kinds} />
        {mayNarrow && (
          <Toggle name="columns" value="changed">
            Only the columns that changed
          </Toggle>
        )}
      </div>
      {changedColumns.some(Boolean) && (
        <p class="summary">
          <span class="quiet">Changed columns: </span>
          <ChangedColumns table={table} counts={changedColumns} />
        </p>
      )}
      <PagedGrid page={page} columns={columns} rows={page.rows}>
        {isFiltered ? (
          <Empty title="No change matches">Shorten the search, or choose all kinds of change.</Empty>
        ) : (
          children
        )}
      </PagedGrid>
    </>
  );
}
