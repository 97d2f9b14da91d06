import { open } from '../../src/index.ts';
import { startRireki } from './cli.ts';

export const MARKUP_KEY = `<img src=x onerror="document.title='run'">`;
export const MARKUP_VALUE = '</text></td><script>document.title="run"</script>';
export const MARKUP_COLUMN = '<b>name</b>';

const person = (id, name, score) => ({ id, [MARKUP_COLUMN]: name, 得点: score });
const [aoki, markup, formula] = [
  (score) => person('青木', '東京都 千代田区', score),
  person(MARKUP_KEY, MARKUP_VALUE, 1),
  person("-o'neil $(id)", '=1+2', -5),
];

/**
 * `people` has five loads: of 1 and 3 April, the 2nd late, the 3rd corrected, and the 4th undone. In them, 青木's
 * score is 1000, 9500, 400, 950 and 7.
 */
export async function loadPeople(store) {
  const people = store.table('people', { key: 'id' });
  const load = (day, rows) => people.load(rows, { delivery: 'extract', asOf: `2024-04-0${day}`, force: true });
  await load(1, [aoki(1000), markup, formula, person('gone', null, 0)]);
  await load(3, [aoki(9500), markup, formula, person('new', '', 3)]);
  await load(2, [aoki(400), markup, formula]);
  await load(3, [aoki(950), markup, formula, person('new', '', 3)]);
  await load(4, [aoki(7), markup, formula, person('new', '', 3)]);
  await people.undo();
}

/** Opens a database for the time of `work`, so that another process can have it afterwards. */
export async function writing(database, work, options) {
  const store = await open(database, options);
  await work(store).finally(() => store.close());
}

/** The built `rireki ui`, on a free port. */
export async function startUi(words, options) {
  const { child, ended, until } = startRireki(['ui', '--port', '0', ...words], options);
  let printed = '';
  child.stdout.on('data', (text) => {
    printed += text;
  });
  await until(/http:.*\/\n/);
  const address = (path, parameters = []) => `${printed.trim()}${path}?${new URLSearchParams(parameters)}`;
  return {
    url: printed.trim(),
    child,
    address,
    json: async (view, parameters) => (await fetch(address(`${view}.json`, parameters))).json(),
    stop() {
      child.kill('SIGTERM');
      return ended;
    },
  };
}
