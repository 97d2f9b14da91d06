/** Times to type, or to slide to among those that loads brought. */
import type { ComponentChildren } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import { type Instant, LAST_INSTANT, tryParseTime } from '../../../model/time.ts';
import type { TableFacts } from '../../replies.ts';
import { orderOf, typedTime } from '../../times.ts';
import { Asked, adjust, type Parameters } from '../address.ts';
import { entryName, momentsOf } from '../words.ts';
import { Field, type FieldProps, useDraft } from './controls.tsx';

interface Stop {
  instant: Instant;
  /** As it is shown, with its offset. It is empty for the stop that stands for no time. */
  time: string;
  about: string;
  source?: string | null;
}

/** The instant that a control's text stands for, if it is a time or a tag. */
function meaningOf(text: string, { timezone, tags }: TableFacts): Instant | undefined {
  const tag = tags.find(({ name }) => name === text.trim());
  return tag ? orderOf(tag.time) : text ? tryParseTime(text, timezone) : LAST_INSTANT;
}

interface TimeProps extends FieldProps {
  table: TableFacts;
  stops: Stop[];
  placeholder?: string;
  aside?: ComponentChildren;
}

function TimeControl(props: TimeProps) {
  const { label, table, stops, placeholder, aside } = props;
  const draft = useDraft(props);
  const instant = meaningOf(draft.value, table);
  // The slider rests on the last stop at or before the time. For an earlier time it gets one more place, at -1.
  const place = instant ? stops.findLastIndex((stop) => stop.instant <= instant) : -1;
  const stop = stops[place];
  const hint = stop ? (
    <>
      <span>{stop.about}</span>
      {stop.source && (
        <span class="path" title={stop.source}>
          <bdi>{stop.source}</bdi>
        </span>
      )}
    </>
  ) : instant ? (
    'Before the first load on this slider'
  ) : (
    'Any time, such as 2024-01-02 09:00'
  );
  return (
    <Field label={label} draft={draft} placeholder={placeholder} hint={hint} aside={aside}>
      <input
        type="range"
        aria-label={`${label}, by load`}
        aria-valuetext={draft.value || placeholder}
        min={Math.min(place, 0)}
        max={Math.max(stops.length - 1, 0)}
        value={place}
        onInput={({ currentTarget }) => {
          const time = stops[currentTarget.valueAsNumber]?.time;
          if (time !== undefined) draft.slide(typedTime(time, table.timezone));
        }}
        onBlur={() => draft.apply()}
      />
    </Field>
  );
}

/** A time at the source. Its stops come from the loads that stood at "As known at". With a `fallback`, it is never empty. */
export function SourceTime(props: FieldProps & { table: TableFacts }) {
  const { table, fallback } = props;
  const knownAt = meaningOf(useContext(Asked).parameters.get('known-at') ?? '', table) ?? LAST_INSTANT;
  const stops = useMemo(() => {
    const standing = table.entries.filter(
      ({ time, undoneAt }) => orderOf(time) <= knownAt && !(undoneAt && orderOf(undoneAt) <= knownAt),
    );
    const byTime = new Map(standing.flatMap((entry) => entry.covers.map((time) => [time, entry] as const)));
    return [...byTime]
      .map(([time, entry]): Stop => ({ instant: orderOf(time), time, about: entryName(entry), source: entry.source }))
      .sort((a, b) => (a.instant < b.instant ? -1 : 1));
  }, [table, knownAt]);
  if (fallback !== undefined) return <TimeControl {...props} stops={stops} />;
  const latest = { instant: LAST_INSTANT, time: '', about: 'The time at the source' };
  return <TimeControl {...props} stops={[...stops, latest]} placeholder="Latest" />;
}

function Tags({ table, alongside }: { table: TableFacts; alongside?: Parameters }) {
  const knownAt = useContext(Asked).parameters.get('known-at');
  return (
    <select
      aria-label="Tag"
      value={table.tags.find(({ name }) => name === knownAt)?.name ?? ''}
      onChange={({ currentTarget }) => adjust({ ...alongside, 'known-at': currentTarget.value })}
    >
      <option value="">No tag</option>
      {table.tags.toReversed().map(({ name }) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function KnownAt({ table, alongside }: { table: TableFacts; alongside?: Parameters }) {
  const stops = useMemo(() => {
    const ofEntries = [...momentsOf(table.entries).values()].map((entry): Stop => {
      const about = `After ${entryName(entry).toLowerCase()}${entry.undoneAt ? ', since undone' : ''}`;
      return { instant: orderOf(entry.time), time: entry.time, about, source: entry.source };
    });
    return [...ofEntries, { instant: LAST_INSTANT, time: '', about: 'With everything loaded so far' }];
  }, [table]);
  const tags = table.tags.length > 0 && <Tags table={table} alongside={alongside} />;
  return (
    <TimeControl
      label="As known at"
      name="known-at"
      table={table}
      stops={stops}
      placeholder="Now"
      aside={tags}
      alongside={alongside}
    />
  );
}
