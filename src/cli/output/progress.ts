import type { Progress } from '../../store/options.ts';
import { escaped } from './escape.ts';
import { setStatus } from './streams.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** No progress is shown for work that ends sooner than this. */
const QUIET_MILLISECONDS = 400;

export function showActivity(activity: string, since = Date.now()): void {
  setStatus(() => {
    const elapsed = Date.now() - since;
    if (elapsed < QUIET_MILLISECONDS) return undefined;
    return `${SPINNER[Math.floor(elapsed / 100) % SPINNER.length]} ${Math.floor(elapsed / 1000)} s  ${escaped(activity)}`;
  });
}

/** Fewer loads than this say little about how long the rest will take. */
const LOADS_TO_ESTIMATE_FROM = 3;

/** When a table's deliveries began to load, and how many had been skipped by then. */
let start: { table: string; time: number; finished: number } | undefined;

function timeLeft(elapsed: number, done: number, left: number): string {
  if (done < LOADS_TO_ESTIMATE_FROM) return '';
  const seconds = Math.ceil((elapsed / done / 1000) * left);
  return `, about ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`} left`;
}

/** One line serves all of a table's deliveries, so that it shows even if each of them is quick. */
export function showProgress({ table, source, step, finished, total }: Progress): void {
  if (step === 'done') {
    if (finished === total) endProgress();
    return;
  }
  if (start?.table !== table) start = { table, time: Date.now(), finished };
  const left = timeLeft(Date.now() - start.time, finished - start.finished, total - finished);
  showActivity(`${total > 1 ? `${finished + 1}/${total}${left}  ` : ''}${table}: ${step} ${source}`, start.time);
}

export function endProgress(): void {
  start = undefined;
  setStatus(undefined);
}
