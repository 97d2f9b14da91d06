import type { Cell, Contents, Entry, TableStatus } from '../../replies.ts';
import { hrefOf } from '../address.ts';
import { Sparks } from '../charts/sparks.tsx';
import { Card } from '../parts/card.tsx';
import { Badge, Count, Source, Time, Zone } from '../parts/cells.tsx';
import { Grid, type GridColumn } from '../parts/grid.tsx';
import { NothingLoaded } from '../parts/notices.tsx';
import { counted } from '../words.ts';
import type { ViewProps } from './props.ts';

interface Overview {
  status: TableStatus;
  /** A table that is only in the config has none. */
  size?: Record<string, Cell | undefined>;
  recent: Entry[];
}

function overviewsOf({ sizes, recent, statuses }: Contents['tables']): Overview[] {
  const records = sizes.rows.map((row) => Object.fromEntries(sizes.columns.map(({ name }, at) => [name, row[at]])));
  return statuses.map((status) => ({
    status,
    size: records.find(({ table_name }) => table_name === status.table),
    recent: recent.filter(({ table }) => table === status.table),
  }));
}

const COUNTS = { keys_now: 'Keys now', keys_ever: 'Keys ever', versions: 'Versions', loads: 'Loads' };
const COLUMNS: GridColumn<Overview>[] = [
  {
    name: 'Table',
    staysInView: true,
    cell: ({ status: { table }, size }) => (size ? <a href={hrefOf('loads', { table })}>{table}</a> : table),
  },
  {
    name: 'Status',
    cell: ({ status }) => (
      <>
        <Badge kind={status.state} />
        {status.detail && <p class="detail quiet">{status.detail}</p>}
      </>
    ),
  },
  ...Object.entries(COUNTS).map(([column, name]) => ({
    name,
    isNumeric: true,
    cell: ({ size }: Overview) => size && <Count count={Number(size[column])} />,
  })),
  {
    name: 'Last load',
    cell: ({ size }) => (
      <Zone.Provider value={size?.timezone ?? 'UTC'}>
        <Time cell={size?.last_load_time} otherwise="none" />{' '}
        <span class="quiet">{size?.last_load_time && size.timezone}</span>
        <p class="quiet">
          <Source source={size?.last_source} />
        </p>
      </Zone.Provider>
    ),
  },
  { name: 'Recent loads', cell: ({ recent }) => <Sparks entries={recent} /> },
];

export function Tables({ content, recipes, database }: ViewProps<'tables'>) {
  const tables = content ? overviewsOf(content) : [];
  const troubled = tables.filter(({ status }) => status.state !== 'ok').length;
  return (
    <>
      <header>
        <h1>Tables</h1>
        <p class="quiet">The histories kept in {database}. Nothing on these pages can change them.</p>
      </header>
      <Card
        title={counted(tables.length, 'table')}
        about={troubled > 0 && `${counted(troubled, 'needs', 'need')} attention.`}
        source={tables.length ? { recipe: recipes[0] } : undefined}
      >
        {tables.length ? <Grid columns={COLUMNS} rows={tables} /> : <NothingLoaded />}
      </Card>
    </>
  );
}
