import type { VaultPart } from '../../replies.ts';
import { hrefOf } from '../address.ts';
import { fitted } from './text.ts';
import { useWidth } from './width.ts';

export const KINDS: Record<VaultPart['kind'], string> = {
  hub: 'hub',
  satellite: 'satellite',
  tracking: 'tracking satellite',
  amendments: 'amendment table',
  link: 'link',
  'many-to-many': 'many-to-many link',
  psa: 'PSA',
  pit: 'PIT table',
};

const BOX = { narrowest: 170, widest: 260, height: 54, gap: 8, padding: 12 };
/** The room between two columns, as a share of a box's width. */
const COLUMN_GAP = 0.3;
const GROUP_GAP = 26;
const STEP = BOX.height + BOX.gap;
/** How far apart a link's lines leave it. */
const FAN = 14;

interface Box {
  part: VaultPart;
  x: number;
  y: number;
  width: number;
}

const isLink = ({ kind }: VaultPart) => kind === 'link' || kind === 'many-to-many';

/** Three columns: links, hubs, and what hangs on each hub. A link lies as near as it can between its hubs. */
function laidOut(parts: VaultPart[], room: number): Box[] {
  const links = parts.filter(isLink);
  const columns = links.length ? 3 : 2;
  const width = Math.min(Math.max(room / (columns + (columns - 1) * COLUMN_GAP), BOX.narrowest), BOX.widest);
  const stride = width * (1 + COLUMN_GAP);
  const hubX = (columns - 2) * stride;
  const boxes: Box[] = [];
  let top = 0;
  for (const hub of parts.filter(({ kind }) => kind === 'hub')) {
    const own = parts.filter((part) => !isLink(part) && part.hubs[0] === hub.name);
    const count = Math.max(own.length, 1);
    boxes.push({ part: hub, x: hubX, y: top + ((count - 1) * STEP) / 2, width });
    boxes.push(...own.map((part, at) => ({ part, x: hubX + stride, y: top + at * STEP, width })));
    top += count * STEP + GROUP_GAP;
  }
  const wishes = links.map((part) => {
    const ends = boxes.filter((box) => part.hubs.includes(box.part.name));
    return { part, y: ends.reduce((sum, { y }) => sum + y, 0) / (ends.length || 1) };
  });
  let free = 0;
  for (const { part, y } of wishes.sort((a, b) => a.y - b.y)) {
    boxes.push({ part, x: 0, y: Math.max(y, free), width });
    free = Math.max(y, free) + STEP;
  }
  return boxes;
}

function curve(left: Box, right: Box, shift: number): string {
  const [x1, x2] = [left.x + left.width, right.x];
  const [y1, y2] = [
    left.y + BOX.height / 2 + shift,
    right.y + BOX.height / 2 + Math.sign(left.y + shift - right.y) * Math.abs(shift),
  ];
  return `M${x1},${y1} C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
}

/** A line to each of a part's hubs. An arrow points at a hub that is referred to. */
function Edges({ box, boxes }: { box: Box; boxes: Box[] }) {
  const { part } = box;
  const ends = part.hubs.flatMap((name, end) => {
    const hub = boxes.find((other) => other.part.name === name);
    return hub ? [{ hub, isTarget: end > 0 || part.kind === 'many-to-many' }] : [];
  });
  // The upper line goes to the upper hub, so that a link's own lines do not cross.
  return ends
    .sort((a, b) => a.hub.y - b.hub.y)
    .map(({ hub, isTarget }, at) => (
      <path
        key={at}
        class={`edge ${part.kind}`}
        d={isLink(part) ? curve(box, hub, (at - (ends.length - 1) / 2) * FAN) : curve(hub, box, 0)}
        marker-end={isTarget ? 'url(#arrow)' : undefined}
      />
    ));
}

function Node({ box: { part, x, y, width } }: { box: Box }) {
  const room = width - 2 * BOX.padding;
  const kind = KINDS[part.kind];
  const about = `${kind} ${part.name}: ${part.columns.join(', ')}${part.hubs.length ? `; on ${part.hubs.join(' and ')}` : ''}`;
  return (
    <a href={part.table && hrefOf('loads', { table: part.table })} class={`node ${part.kind}`} aria-label={about}>
      <title>{about}</title>
      <rect x={x} y={y} width={width} height={BOX.height} rx={8} />
      <text class="name" x={x + BOX.padding} y={y + 22}>
        {fitted(part.name, room, '600 13px')}
      </text>
      <text class="about" x={x + BOX.padding} y={y + 41}>
        {fitted(`${kind} · ${part.columns.join(', ')}`, room)}
      </text>
    </a>
  );
}

export function Diagram({ parts }: { parts: VaultPart[] }) {
  const [holder, room] = useWidth<HTMLDivElement>();
  const boxes = laidOut(parts, room - 4);
  const width = Math.floor(Math.max(...boxes.map((box) => box.x + box.width)) + 4);
  const height = Math.max(...boxes.map(({ y }) => y)) + BOX.height + 4;
  return (
    <div class="diagram" ref={holder}>
      <svg width={width} height={height} viewBox={`-2 -2 ${width} ${height}`} aria-label="Hubs, satellites and links">
        <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0,0 L8,4 L0,8 z" />
        </marker>
        {boxes.map((box) => (
          <Edges key={box.part.name} box={box} boxes={boxes} />
        ))}
        {boxes.map((box) => (
          <Node key={box.part.name} box={box} />
        ))}
      </svg>
    </div>
  );
}
