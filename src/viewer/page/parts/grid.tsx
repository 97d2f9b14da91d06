import type { ComponentChildren } from 'preact';
import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import { isNumber } from '../../../model/types.ts';
import type { Cell, Page, PageOf, ShownColumn, TableFacts } from '../../replies.ts';
import { Asked, adjust, hrefOf, type Parameters } from '../address.ts';
import { scrollToStartOf } from '../scroll.ts';
import { grouped } from '../words.ts';
import { Value } from './cells.tsx';
import { Empty } from './notices.tsx';

/** Columns stay in view only as far as they leave this share of the width to the others. */
const ROOM_TO_SCROLL = 0.45;

export interface GridColumn<Row> {
  name: string;
  isNumeric?: boolean;
  /** It says which row this is, and so stays in view. Such columns come first. */
  staysInView?: boolean;
  cell(row: Row): ComponentChildren;
}

/** A grid that is too wide scrolls by itself, in both directions, under its header and its leading columns. */
function arrange(scroller: HTMLElement): void {
  const table = scroller.querySelector('table');
  if (!table) return;
  scroller.classList.toggle('wide', table.offsetWidth > scroller.offsetWidth);
  let left = 0;
  const lefts = [...table.querySelectorAll('th.leading')].map((header) => {
    const own = left;
    left += header.getBoundingClientRect().width;
    return left <= scroller.offsetWidth * (1 - ROOM_TO_SCROLL) ? `${own}px` : '';
  });
  for (const cell of table.querySelectorAll<HTMLTableCellElement>('.leading'))
    cell.style.left = lefts[cell.cellIndex] ?? '';
}

export function Grid<Row>({ columns, rows }: { columns: GridColumn<Row>[]; rows: Row[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    arrange(element);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => arrange(element)));
    observer.observe(element);
    return () => observer.disconnect();
  });
  const classOf = ({ isNumeric, staysInView }: GridColumn<Row>) =>
    staysInView ? 'leading' : isNumeric ? 'numeric' : undefined;
  return (
    <div class="scroller" ref={scroller}>
      <table>
        <thead>
          <tr>
            {columns.map((column, at) => (
              <th key={at} scope="col" class={classOf(column)}>
                {column.name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, line) => (
            <tr key={line}>
              {columns.map((column, at) => (
                <td key={at} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The parameters that name a key. An empty `key` with a `null` is null, and without one is the empty text. */
export function keyParameters(table: TableFacts, parts: Cell[]): Parameters {
  return { key: table.key.map((_, at) => parts[at] ?? ''), null: table.key.filter((_, at) => parts[at] === null) };
}

/** The key and values of a table, with each key as a link to its history as it was known at `knownAt`. */
export function tableColumns(table: TableFacts, columns: ShownColumn[], knownAt?: string | null): GridColumn<Cell[]>[] {
  const historyOf = (row: Cell[]) =>
    hrefOf('key', { table: table.name, ...keyParameters(table, row), 'known-at': knownAt ?? undefined });
  return [...table.key, ...table.values].map((name, at) => ({
    name,
    staysInView: at < table.key.length,
    isNumeric: isNumber(columns[at]?.type ?? 'text'),
    cell: (row) => {
      const value = <Value cell={row[at]} />;
      return at < table.key.length ? <a href={historyOf(row)}>{value}</a> : value;
    },
  }));
}

/** It counts from the page that was last asked for, so that no click is lost while a reply is awaited. */
function Pager({
  page: { offset, size, counts, isUncounted },
  name,
}: {
  page: Omit<Page, 'columns' | 'rows'>;
  name: string;
}) {
  const at = Number(useContext(Asked).parameters.get(name)) || 1;
  const last = isUncounted ? at + 1 : Math.max(1, Math.ceil(counts.total / size));
  if (!offset && last === 1) return null;
  const turns = { First: 1, Previous: Math.min(at - 1, last), Next: at + 1, Last: isUncounted ? at : last };
  function turn({ currentTarget }: MouseEvent, to: number): void {
    const part = (currentTarget as Element).closest('details, .card');
    adjust({ [name]: String(to) }, { arrive: () => scrollToStartOf(part) });
  }
  return (
    <nav class="bar pager" aria-label="Pages">
      <span class="quiet">
        {offset < counts.total &&
          `${grouped(offset + 1)}–${grouped(Math.min(offset + size, counts.total))} of ${isUncounted ? '…' : grouped(counts.total)}`}
      </span>
      <div class="actions">
        {Object.entries(turns).map(([label, to]) => {
          // A disabled button would drop the keyboard's focus.
          const isIdle = to < 1 || to > last || to === at;
          return (
            <button key={label} type="button" aria-disabled={isIdle} onClick={(event) => isIdle || turn(event, to)}>
              {label}
            </button>
          );
        })}
      </div>
    </nav>
  );
}

interface PagedGridProps<Row> {
  page: Omit<PageOf<Row>, 'items'>;
  columns: GridColumn<Row>[];
  rows: Row[];
  /** The parameter that holds the page's number. */
  name?: string;
  /** What to say if the whole result has no row. */
  children?: ComponentChildren;
}

export function PagedGrid<Row>({ page, columns, rows, name = 'page', children }: PagedGridProps<Row>) {
  if (!page.counts.total) return <>{children}</>;
  return (
    <>
      {rows.length ? (
        <Grid columns={columns} rows={rows} />
      ) : (
        <Empty title="This page is past the end">Go to the first or the last.</Empty>
      )}
      <Pager page={page} name={name} />
    </>
  );
}
