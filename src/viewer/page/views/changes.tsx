import { useContext, useEffect } from 'preact/hooks';
import { Asked, pin } from '../address.ts';
import { Card } from '../parts/card.tsx';
import { Search } from '../parts/controls.tsx';
import { DifferenceGrid, kindCounts } from '../parts/differences.tsx';
import { Caveat, Empty, Failure } from '../parts/notices.tsx';
import { KnownAt, SourceTime } from '../parts/time-controls.tsx';
import { beliefPhrase } from '../words.ts';
import type { TableViewProps } from './props.ts';

export function Changes({ content, table, recipes, address, error }: TableViewProps<'changes'>) {
  const { parameters } = address;
  const asked = useContext(Asked);
  const from = content?.from ?? '';
  // The usual start moves with each load, and a shared address must not.
  useEffect(() => {
    if (from && asked === address) pin({ from });
  }, [from, asked, address]);
  // Until the user has chosen a start, it follows the other two times.
  const alongside = asked.parameters.get('from') ? undefined : { from: undefined };
  return (
    <>
      <div class="controls">
        <SourceTime label="From" name="from" table={table} fallback={from} />
        <SourceTime label="To" name="to" table={table} alongside={alongside} />
        <KnownAt table={table} alongside={alongside} />
        <Search />
      </div>
      <Failure message={error} />
      {content && (
        <Card
          title={kindCounts(content)}
          about={`Keys that differ between ${from} and ${parameters.get('to') || 'the latest state'}, ${beliefPhrase(parameters)}.`}
          source={{ recipe: recipes[0], isSearched: Boolean(parameters.get('search')) }}
        >
          {content.isBackwards && (
            <Caveat name="Swap them" parameters={{ from: parameters.get('to') ?? undefined, to: from }}>
              From is after To, so the changes run backwards: a key that came between them is shown as removed.
            </Caveat>
          )}
          <DifferenceGrid table={table} differences={content} address={address} knownAt={parameters.get('known-at')}>
            <Empty title="The table is the same at both times">Move “From” to an earlier time.</Empty>
          </DifferenceGrid>
        </Card>
      )}
    </>
  );
}
