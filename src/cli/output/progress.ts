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

let loadStart: number | undefined;

export function showProgress({ table, source, step, finished, total }: Progress): void {
  if (step === 'done') {
    endProgress();
    return;
  }
  loadStart ??= Date.now();
  showActivity(`${total > 1 ? `${finished + 1}/${total}  ` : ''}${table}: ${step} ${source}`, loadStart);
}

export function endProgress(): void {
  loadStart = undefined;
  setStatus(undefined);
}
