import type { Cell, Entry, TableFacts } from '../../replies.ts';
import { Card } from '../parts/card.tsx';
import { Badge, Badges, entryHref, Facts, Time } from '../parts/cells.tsx';
import { Search } from '../parts/controls.tsx';
import { DifferenceGrid, kindCounts } from '../parts/differences.tsx';
import { countFacts, entryFacts } from '../parts/entry.tsx';
import type { GridColumn } from '../parts/grid.tsx';
import { Empty, Failure } from '../parts/notices.tsx';
import { entryName, isNumbered, momentsOf } from '../words.ts';
import type { TableViewProps } from './props.ts';

/** Before its kind of change, a row has the start and end of its period, and whether that was restated. */
function periodColumns({ openEnd }: TableFacts): GridColumn<Cell[]>[] {
  return [
    {
      name: 'Valid from',
      cell: (row) => (
        <>
          <Time cell={row.at(-4)} />
          {row.at(-2) === 'true' && <Badge kind="restated" />}
        </>
      ),
    },
    { name: 'Valid to', cell: (row) => <Time cell={row.at(-3) === openEnd ? null : row.at(-3)} otherwise="open" /> },
  ];
}

function Neighbours({ table, entry }: { table: TableFacts; entry: Entry }) {
  const moments = [...momentsOf(table.entries.filter(isNumbered)).values()];
  const place = moments.findIndex(({ time }) => time === entry.time);
  const [previous, next] = place < 0 ? [] : [moments[place - 1], moments[place + 1]];
  return (
    <nav class="actions" aria-label="Neighbouring entries">
      {previous && (
        <a class="button" href={entryHref(previous)}>
          ← {entryName(previous)}
        </a>
      )}
      {next && (
        <a class="button" href={entryHref(next)}>
          {entryName(next)} →
        </a>
      )}
    </nav>
  );
}

export function Load({ content, table, recipes, address, error }: TableViewProps<'load'>) {
  const [entry] = momentsOf(content?.entries ?? []).values();
  if (!content || !entry) return <Failure message={error} />;
  return (
    <>
      <section class="card entry">
        <div class="bar">
          <h2>
            {entryName(entry)}
            <Badges entry={entry} />
          </h2>
          <Neighbours table={table} entry={entry} />
        </div>
        <Facts facts={entryFacts(entry)} />
        <Facts facts={countFacts(entry)} />
      </section>
      <div class="controls single">
        <Search />
      </div>
      <Card
        title={kindCounts(content)}
        about="Each period of a key that it changed, with the values believed before and after it. A restated one starts at a time that earlier loads had covered."
        source={{ recipe: recipes[0] }}
      >
        <DifferenceGrid table={table} differences={content} address={address} details={periodColumns(table)}>
          <Empty title="It changed nothing">The history was the same before and after it.</Empty>
        </DifferenceGrid>
      </Card>
    </>
  );
}
