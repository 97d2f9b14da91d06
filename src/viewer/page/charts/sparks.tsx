import type { Entry } from '../../replies.ts';
import { counted, MARKS, marksOf } from '../words.ts';
import { countOf, FADED, KINDS, totalOf } from './loads.tsx';

const SIZE = { step: 4, bar: 3, height: 22, headroom: 8 };

/** The chart of loads, at the height of a line. */
export function Sparks({ entries }: { entries: Entry[] }) {
  const tallest = Math.max(1, ...entries.map(totalOf));
  const bars = entries.map((entry, at) => {
    // Even the smallest change shows.
    const height = Math.max((totalOf(entry) / tallest) * (SIZE.height - SIZE.headroom), 1.5);
    const mark = marksOf(entry).at(-1);
    let top = SIZE.height;
    const parts = Object.entries(KINDS).map(([field, kind]) => {
      const own = (height * countOf(entry, field)) / (totalOf(entry) || 1);
      top -= own;
      return <rect key={kind} class={kind} y={top} width={SIZE.bar} height={own} />;
    });
    return (
      <g key={at} transform={`translate(${at * SIZE.step + 2})`} opacity={entry.undoneAt ? FADED : undefined}>
        {parts}
        {mark && (
          <text class={mark} x={SIZE.bar / 2} y={top - 2}>
            {MARKS[mark]}
          </text>
        )}
      </g>
    );
  });
  const width = entries.length * SIZE.step + 2;
  const marked = entries.filter((entry) => marksOf(entry).length).length;
  const undone = entries.filter(({ undoneAt }) => undoneAt).length;
  return (
    <svg class="sparks" role="img" width={width} height={SIZE.height + 1}>
      <title>{`${counted(entries.length, 'entry', 'entries')}; late loads, corrections, amendments and undos: ${marked}; undone: ${undone}`}</title>
      <line x2={width} y1={SIZE.height + 0.5} y2={SIZE.height + 0.5} />
      {bars}
    </svg>
  );
}
