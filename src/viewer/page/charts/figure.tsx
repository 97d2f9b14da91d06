import * as Plot from '@observablehq/plot';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useWidth } from './width.ts';

const NARROWEST = 480;
/** A shorter drag is a click. */
const SHORTEST_DRAG = 8;
const STEPS: Record<string, number> = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 };

/** A `render` option that numbers a mark's shapes, so that they can be pointed at. */
export const pointable: Plot.RenderFunction = (index, scales, values, dimensions, context, next) => {
  const group = next?.(index, scales, values, dimensions, context) ?? null;
  for (const [at, shape] of [...(group?.children ?? [])].entries()) shape.setAttribute('data-item', String(index[at]));
  return group;
};

interface FigureProps<Item> {
  label: string;
  /** What the `pointable` mark draws. */
  items: Item[];
  /** It is drawn again when this changes. */
  plot(width: number): Plot.PlotOptions;
  describe(item: Item): ComponentChildren;
  /** The item described at first. */
  first?: number;
  /** Called after a drag across the chart, with its ends in pixels. */
  onDrag?(left: number, right: number, width: number): void;
}

/** A chart, beside a description of the item that the pointer or the arrow keys are on. */
export function Figure<Item>({ label, items, plot, describe, first = items.length - 1, onDrag }: FigureProps<Item>) {
  const [holder, room] = useWidth<HTMLDivElement>();
  const width = Math.max(room, NARROWEST);
  const [choice, setChoice] = useState({ items, at: first });
  const chosen = choice.items === items ? choice.at : first;
  const choose = (at: number) => setChoice({ items, at });
  // A click holds the choice until the pointer leaves, so that it can cross other items to reach the description.
  const isHeld = useRef(false);
  const [drag, setDrag] = useState<{ from: number; to: number }>();
  useLayoutEffect(() => {
    if (!room) return;
    const chart = Plot.plot({ ...plot(width), width, className: 'chart' });
    // Our own style sheet has these rules: the Content-Security-Policy allows no inline ones.
    chart.querySelector('style')?.remove();
    chart.setAttribute('aria-hidden', 'true');
    holder.current?.replaceChildren(chart);
  }, [plot, room, width, holder]);
  useLayoutEffect(() => {
    holder.current?.querySelector('.chosen')?.classList.remove('chosen');
    holder.current?.querySelector(`[data-item="${chosen}"]`)?.classList.add('chosen');
  });
  function onKeyDown(event: KeyboardEvent): void {
    const step = { ...STEPS, Home: -items.length, End: items.length }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(Math.min(Math.max(chosen + step, 0), items.length - 1));
  }
  const point = ({ target }: PointerEvent) => choose(Number((target as Element).getAttribute('data-item') ?? chosen));
  const xOf = ({ clientX }: PointerEvent) =>
    Math.min(Math.max(clientX - (holder.current?.getBoundingClientRect().left ?? 0), 0), room);
  const [left, right] = drag ? [Math.min(drag.from, drag.to), Math.max(drag.from, drag.to)] : [0, 0];
  const isDragging = right - left >= SHORTEST_DRAG;
  const item = items[chosen];
  return (
    <figure>
      <div
        ref={holder}
        class="drawing"
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={1}
        aria-valuemax={items.length}
        aria-valuenow={chosen + 1}
        onKeyDown={onKeyDown}
        onPointerOver={(event) => isHeld.current || point(event)}
        onPointerDown={(event) => {
          isHeld.current = true;
          point(event);
          if (onDrag && event.button === 0) setDrag({ from: xOf(event), to: xOf(event) });
        }}
        onPointerMove={(event) => {
          if (drag) setDrag(event.buttons ? { ...drag, to: xOf(event) } : undefined);
          if (isDragging) event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerUp={() => {
          // A chart that is narrower than it can be drawn has been scaled down.
          if (isDragging) onDrag?.((left * width) / room, (right * width) / room, width);
          setDrag(undefined);
        }}
        onPointerCancel={() => setDrag(undefined)}
        onPointerLeave={() => {
          isHeld.current = false;
        }}
      />
      {isDragging && <div class="dragged" style={{ left: `${left}px`, width: `${right - left}px` }} />}
      <figcaption aria-live="polite">
        <div>{item !== undefined && describe(item)}</div>
      </figcaption>
    </figure>
  );
}
