import { useContext, useMemo } from 'preact/hooks';
import type { Belief, KeyHistory, PageOf, TableFacts, Version } from '../../replies.ts';
import { typedTime } from '../../times.ts';
import { Asked, adjust, hrefOf } from '../address.ts';
import { Lanes } from '../charts/lanes.tsx';
import { Plane } from '../charts/plane.tsx';
import { timeAxisOf } from '../charts/time-axis.ts';
import { Card } from '../parts/card.tsx';
import { Time, Value } from '../parts/cells.tsx';
import { TextControl, Toggle } from '../parts/controls.tsx';
import { Cause } from '../parts/entry.tsx';
import { type GridColumn, PagedGrid } from '../parts/grid.tsx';
import { KeyForm } from '../parts/key-form.tsx';
import { Caveat, Empty, Failure } from '../parts/notices.tsx';
import { KnownAt } from '../parts/time-controls.tsx';
import { beliefPhrase, counted, grouped, MARKS, type Moment, momentsOf } from '../words.ts';
import type { TableViewProps } from './props.ts';

/** A list is open while the address has the number of its page. */
function Listing<Row>({ name, columns, page }: { name: string; columns: GridColumn<Row>[]; page?: PageOf<Row> }) {
  const parameter = `${name}-page`;
  const isOpen = useContext(Asked).parameters.has(parameter);
  return (
    <details
      open={isOpen}
      onToggle={({ currentTarget: { open } }) =>
        open === isOpen || adjust({ [parameter]: open ? '1' : undefined }, { replaces: true })
      }
    >
      <summary>List the {name}</summary>
      {page && <PagedGrid page={page} name={parameter} columns={columns} rows={page.items} />}
    </details>
  );
}

const VALIDITY: GridColumn<Version>[] = [
  { name: 'Valid from', staysInView: true, cell: ({ from }) => <Time cell={from} /> },
  { name: 'Valid to', staysInView: true, cell: ({ to }) => <Time cell={to} otherwise="open" /> },
];

function knowledgeColumns(causes: Map<string, Moment>): GridColumn<Belief>[] {
  return [
    { name: 'Known from', cell: ({ knownFrom }) => <Time cell={knownFrom} /> },
    { name: 'Known to', cell: ({ knownTo }) => <Time cell={knownTo} otherwise="still" /> },
    { name: 'Brought by', cell: ({ broughtAt }) => <Cause entry={causes.get(broughtAt)} /> },
    { name: 'Ended by', cell: ({ endedAt }) => <Cause entry={causes.get(endedAt ?? '')} /> },
  ];
}

function Zoom({ hasSteadyColumns }: { hasSteadyColumns: boolean }) {
  const { parameters } = useContext(Asked);
  return (
    <div class="bar filters zoom">
      <TextControl label="Chart from" name="zoom-from" placeholder="the start" />
      <TextControl label="Chart to" name="zoom-to" placeholder="the end" />
      {parameters.has('zoom-from') || parameters.has('zoom-to') ? (
        <button type="button" onClick={() => adjust({ 'zoom-from': undefined, 'zoom-to': undefined })}>
          Zoom out
        </button>
      ) : (
        <span class="quiet">or drag across a chart</span>
      )}
      <div class="actions">
        {hasSteadyColumns && (
          <Toggle name="columns" value="changed">
            Only the columns that changed
          </Toggle>
        )}
        <Toggle name="spacing" value="even">
          Space the changes evenly
        </Toggle>
      </div>
    </div>
  );
}

/** The places, among the table's values, of those that are not the same in all that is drawn. */
function varyingOf({ values }: TableFacts, { versions, beliefs }: KeyHistory['drawn']): number[] {
  const all = [...versions, ...beliefs];
  return [...values.keys()].filter((at) => all.some((one) => one.values[at] !== all[0]?.values[at]));
}

function History({ content, table, recipes, address }: TableViewProps<'key'> & { content: KeyHistory }) {
  const { drawn, counts, isNumeric } = content;
  const { parameters } = useContext(Asked);
  const isEven = parameters.get('spacing') === 'even';
  const axis = useMemo(() => timeAxisOf(drawn, table.timezone, isEven), [drawn, table, isEven]);
  const causes = useMemo(() => momentsOf([...content.olderEntries, ...table.entries]), [content, table]);
  const varying = useMemo(() => varyingOf(table, drawn), [table, drawn]);
  const hasSteadyColumns = varying.length > 0 && varying.length < table.values.length;
  const isNarrowed = hasSteadyColumns && parameters.get('columns') === 'changed';
  const shown = useMemo(() => (isNarrowed ? varying : [...table.values.keys()]), [isNarrowed, varying, table]);
  const values = shown.map(
    (at): GridColumn<Version> => ({
      name: table.values[at] ?? '',
      isNumeric: isNumeric[at],
      cell: (version) => <Value cell={version.values[at]} />,
    }),
  );
  const absent = <Empty title="The key is absent in this range">Zoom out to see its history.</Empty>;
  return (
    <>
      <Card
        title={counted(counts.versions, 'version')}
        about={`Each column over time, ${beliefPhrase(address.parameters)}.`}
        source={{ recipe: recipes[0] }}
      >
        <Zoom hasSteadyColumns={hasSteadyColumns} />
        {drawn.isCut && drawn.from && (
          <Caveat name="Draw the earlier ones" parameters={{ 'zoom-to': typedTime(drawn.from, table.timezone) }}>
            The charts start at <Time cell={drawn.from} />, as they have room for {grouped(drawn.versions.length)}{' '}
            versions.
          </Caveat>
        )}
        {drawn.versions.length > 0 ? (
          <Lanes versions={drawn.versions} table={table} columns={shown} isNumeric={isNumeric} axis={axis} />
        ) : counts.versions ? (
          absent
        ) : (
          <Empty title="No version stands">It was believed once, and later taken back. The plane shows when.</Empty>
        )}
        {counts.versions > 0 && <Listing name="versions" columns={[...VALIDITY, ...values]} page={content.versions} />}
      </Card>
      <Card
        title={`${counted(counts.beliefs, 'belief')} on the bi-temporal plane`}
        about="Each row is this key's history as it was known after a load. The top row is the newest."
        source={{ recipe: recipes[1], parameters: { beliefs: 'true' } }}
      >
        {drawn.earlierMoment && (
          <Caveat
            name="Go back to the earlier ones"
            parameters={{ 'known-at': typedTime(drawn.earlierMoment, table.timezone) }}
          >
            The plane has rows for the latest {counted(drawn.moments.length, 'load')} that changed this range.
          </Caveat>
        )}
        {drawn.beliefs.length > 0 ? (
          <Plane drawn={drawn} causes={causes} table={table} varying={varying} axis={axis} />
        ) : (
          absent
        )}
        <p class="legend">
          <span>
            <i class="swatch late" /> came in a load with late rows {MARKS.late}
          </span>
          <span>
            <i class="swatch correction" /> came in a load with corrections {MARKS.correction}
          </span>
          <span>
            <i class="swatch amendment" /> amended {MARKS.amendment}
          </span>
          <span>
            <i class="swatch dense" /> too short to draw apart
          </span>
          <span>
            <i class="swatch" /> absent
          </span>
        </p>
        <Listing<Belief>
          name="beliefs"
          columns={[...VALIDITY, ...values, ...knowledgeColumns(causes)]}
          page={content.beliefs}
        />
      </Card>
    </>
  );
}

export function Key(props: TableViewProps<'key'>) {
  const { content, table, address, error } = props;
  const asked = useContext(Asked);
  const timeTravel = <a href={hrefOf('rows', { table: table.name })}>Time travel</a>;
  const isZoomed = ['zoom-from', 'zoom-to'].some((name) => asked.parameters.has(name));
  return (
    <>
      <div class="controls">
        <KeyForm table={table} found={asked === address ? content?.key : undefined} />
        <KnownAt table={table} />
      </div>
      {error && isZoomed && <Zoom hasSteadyColumns={false} />}
      <Failure message={error} />
      {content === null && <Empty title="Choose a key">Type one above, or pick a row in {timeTravel}.</Empty>}
      {content?.counts.beliefs === 0 && (
        <Empty title="No such key is known">
          Keys are exact, even in letter case. Search for it in {timeTravel}, or move “As known at” to a later time.
        </Empty>
      )}
      {content && content.counts.beliefs > 0 && <History {...props} content={content} />}
    </>
  );
}
