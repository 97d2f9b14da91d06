import { Card } from '../parts/card.tsx';
import { Search, TextControl } from '../parts/controls.tsx';
import { PagedGrid, tableColumns } from '../parts/grid.tsx';
import { Empty, Failure } from '../parts/notices.tsx';
import { KnownAt, SourceTime } from '../parts/time-controls.tsx';
import { beliefPhrase, counted } from '../words.ts';
import type { TableViewProps } from './props.ts';

export function Rows({ content: page, table, recipes, address, error }: TableViewProps<'rows'>) {
  const { parameters } = address;
  const [at, search] = [parameters.get('at'), parameters.get('search')];
  return (
    <>
      <div class="controls">
        <SourceTime label="As of" name="at" table={table} />
        <KnownAt table={table} />
        {table.hasEffectiveDates && (
          <TextControl label="In effect on" name="effective-on" placeholder="Any date" hint="Press Enter to apply" />
        )}
        <Search />
      </div>
      <Failure message={error} />
      {page && (
        <Card
          title={page.isUncounted ? 'Counting the rows…' : counted(page.counts.total, search ? 'matching row' : 'row')}
          about={`The table ${at ? `on ${at}` : 'at its latest'}, ${beliefPhrase(parameters)}.`}
          source={{ recipe: recipes[0], isSearched: Boolean(search) }}
        >
          <PagedGrid
            page={page}
            columns={tableColumns(table, page.columns, parameters.get('known-at'))}
            rows={page.rows}
          >
            {search ? (
              <Empty title="No row matches">Shorten the search, or try another time.</Empty>
            ) : (
              <Empty title="The table had no rows then">Move “As of” or “As known at” to a later time.</Empty>
            )}
          </PagedGrid>
        </Card>
      )}
    </>
  );
}
