import type { Entry } from '../../replies.ts';
import { LoadsChart } from '../charts/loads.tsx';
import { Card } from '../parts/card.tsx';
import { Count, EntryLink, Source, Time } from '../parts/cells.tsx';
import { COUNT_NAMES, Covers } from '../parts/entry.tsx';
import { type GridColumn, PagedGrid } from '../parts/grid.tsx';
import { Failure, NothingLoaded } from '../parts/notices.tsx';
import { counted, deliveryName } from '../words.ts';
import type { TableViewProps } from './props.ts';

const COUNTS = ['rows_read', 'keys_new', 'keys_changed', 'keys_removed'] as const;

const COLUMNS: GridColumn<Entry>[] = [
  { name: 'Entry', staysInView: true, cell: (entry) => <EntryLink entry={entry} /> },
  { name: 'Loaded', cell: ({ time }) => <Time cell={time} /> },
  { name: 'As of', cell: (entry) => <Covers entry={entry} /> },
  {
    name: 'Source and note',
    cell: ({ source, note }) => (
      <>
        <Source source={source} />
        {note && (
          <p class="detail quiet">
            <bdi>{note}</bdi>
          </p>
        )}
      </>
    ),
  },
  { name: 'Kind', cell: deliveryName },
  ...COUNTS.map((field) => ({
    name: COUNT_NAMES[field],
    isNumeric: true,
    cell: ({ counts }: Entry) => <Count count={counts[field]} />,
  })),
  { name: 'By', cell: ({ user }) => <bdi>{user}</bdi> },
];

export function Loads({ content: page, recipes, error }: TableViewProps<'loads'>) {
  if (!page) return <Failure message={error} />;
  return (
    <>
      {page.items.length > 0 && (
        <Card title="What each load changed" about="Keys, in the order of loading.">
          <LoadsChart newestFirst={page.items} />
        </Card>
      )}
      <Card
        title="Log"
        about={`${counted(page.counts.total, 'entry', 'entries')}, newest first.`}
        source={{ recipe: recipes[0] }}
      >
        <PagedGrid page={page} columns={COLUMNS} rows={page.items}>
          <NothingLoaded />
        </PagedGrid>
      </Card>
    </>
  );
}
