import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { globSync } from 'tinyglobby';
import { asTerminal, rireki, startRireki } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { outcomesOf, statusesOf, versionsOf } from '../support/remote.ts';
import { verified, withStore } from '../support/stores.ts';

/** A new repository. `commit` writes one file, or deletes it if the content is null. */
function repository(file = 'data.csv') {
  const folder = folderWith();
  function git(words, date = '2024-01-01') {
    const time = date.includes('T') ? date : `${date}T00:00:00Z`;
    const env = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_COMMITTER_DATE: time };
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    return execFileSync('git', [...identity, ...words], { cwd: folder, env, encoding: 'utf8', stdio: 'pipe' });
  }
  function commit(date, content, name = file) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    if (content === null) rmSync(join(folder, name));
    else writeFileSync(join(folder, name), content);
    git(['add', '--all']);
    git(['commit', '-m', 'update'], date);
  }
  git(['init', '--initial-branch=main']);
  return { folder, git, commit, input: `git:${join(folder, file)}` };
}

const csv = (value) => `id,v\n1,${value}\n`;
const keyed = { tables: { t: { key: 'id' } } };

test("only the first-parent commits that changed the file are loaded, and the repository isn't touched", () =>
  withStore(keyed, async (store) => {
    const name = 'in here/données [1]_2020-01-01.tsv';
    const { folder, git, commit, input } = repository(name);
    commit('2023-12-31', 'notes', 'README');
    commit('2024-01-01', 'id\tv\n1\ta\n');
    git(['checkout', '-b', 'side']);
    commit('2024-01-02', 'id\tv\n1\tdraft\n');
    commit('2024-01-03', 'id\tv\n1\tb\n');
    git(['checkout', 'main']);
    commit('2024-01-04', 'more notes', 'README');
    git(['merge', 'side'], '2024-01-05');
    git(['update-index', '--chmod=+x', name]);
    git(['commit', '-m', 'mode'], '2024-01-06');
    writeFileSync(join(folder, name), 'id\tv\n1\tuncommitted\n');
    const state = () =>
      globSync('**', { cwd: folder, dot: true })
        .sort()
        .map((path) => [path, readFileSync(join(folder, path))]);
    const before = state();
    assert.deepEqual(await statusesOf(store.table('t').loadEach(input)), ['loaded', 'loaded']);
    assert.deepEqual(await versionsOf(store), ['1,a,2024-01-01 00:00:00', '1,b,2024-01-05 00:00:00']);
    assert.deepEqual(state(), before);
    assert.ok((await store.table('t').verify({ against: input })).ok);
  }));

test('commits keep their order where clocks disagree, and a second run finds them all loaded', () =>
  withStore(keyed, async (store, notices) => {
    const { commit, input } = repository();
    commit('2024-01-02', csv('a'));
    commit('2024-01-02', csv('b'));
    commit('2024-01-01', csv('a'));
    commit('2090-01-01', csv('c'));
    await outcomesOf(store.table('t').loadEach(input));
    assert.match(notices.join(), /out of order in 2 commits/);
    commit('2024-01-03', csv('d'));
    assert.deepEqual(await statusesOf(store.table('t').loadEach(input)), [...Array(4).fill('skipped'), 'loaded']);
    assert.deepEqual(await versionsOf(store), [
      '1,a,2024-01-02 00:00:00',
      '1,b,2024-01-02 00:00:00.000001',
      '1,a,2024-01-02 00:00:00.000002',
      '1,c,2024-01-02 00:00:00.000003',
      '1,d,2024-01-03 00:00:00',
    ]);
  }));

test('a missing or broken commit is reported, and fails only the run that first meets it', () =>
  withStore(keyed, async (store, notices) => {
    const { commit, input } = repository();
    commit('2024-01-01', csv('a'));
    commit('2024-01-02', 'id,v\n1,x,ragged\n2\n');
    commit('2024-01-03', null);
    commit('2024-01-04', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n');
    commit('2024-01-05', 'id,v\n');
    commit('2024-01-06', Buffer.from(csv('é'), 'latin1'));
    commit('2024-01-07', csv('b'));
    const first = await outcomesOf(store.table('t').loadEach(input));
    const reasons = [/line 2/, /missing in this commit/, /Git LFS/, /no rows/, /not UTF-8/];
    for (const [at, reason] of reasons.entries()) assert.match(first[at + 1].error.message, reason);
    assert.match(first[1].error.message, /data\.csv@[0-9a-f]{10}/);
    assert.deepEqual(await statusesOf(store.table('t').loadEach(input)), Array(7).fill('skipped'));
    assert.match(notices.join(), /5 earlier versions still cannot be loaded/);
    assert.deepEqual(await versionsOf(store), ['1,a,2024-01-01 00:00:00', '1,b,2024-01-07 00:00:00']);
    await outcomesOf(store.table('t').loadEach(input, { settings: { encoding: 'windows-1252' } }));
    assert.equal((await versionsOf(store))[1], '1,é,2024-01-06 00:00:00');
    await verified(store);
  }));

test('a bare, a shallow and a partial clone give what they hold, and fetch nothing', async () => {
  const { folder, git, commit } = repository('sub/data.csv');
  commit('2024-01-01', csv('a'));
  commit('2024-01-02', csv('b'));
  git(['config', 'uploadpack.allowFilter', 'true']);
  const expected = {
    '--bare': ['loaded', 'loaded'],
    '--depth=1': ['loaded'],
    '--filter=blob:none': ['refused', 'loaded'],
  };
  for (const [flag, statuses] of Object.entries(expected)) {
    const clone = folderWith();
    git(['clone', flag, `file://${folder}`, clone]);
    await withStore(keyed, async (store, notices) => {
      assert.deepEqual(await statusesOf(store.table('t').loadEach(`git:${clone}/sub/data.csv`)), statuses, flag);
      assert.equal(notices.join().includes('shallow'), flag === '--depth=1');
    });
  }
});

test('each commit has its own content, whether it is small, very large or an earlier one again', () =>
  withStore(keyed, async (store) => {
    const { commit, input } = repository();
    const others = (count) => Array.from({ length: count }, (_, at) => `${at + 2},${'x'.repeat(1000)}\n`).join('');
    const padded = (value, megabytes) => csv(value) + others(megabytes * 1050);
    const contents = [csv('a'), padded('b', 5), padded('c', 5), padded('d', 9), csv('a'), csv('e')];
    for (const [at, content] of contents.entries()) commit(`2024-01-0${at + 1}`, content);
    assert.deepEqual(await statusesOf(store.table('t').loadEach(input, { force: true })), Array(6).fill('loaded'));
    const versions = await store.table('t').history({ key: 1 }).toArray();
    assert.equal(versions.map(({ v }) => v).join(''), 'abcdae');
  }));

test('mistakes are named', () =>
  withStore(keyed, async (store) => {
    const { folder, commit, input } = repository('sub/data.csv');
    const load = (source, options) => outcomesOf(store.table('t').loadEach(source, options));
    await assert.rejects(load(input), { code: 'not_found' });
    commit('2024-01-01', csv('a'));
    commit('2024-01-02', csv('b'));
    await assert.rejects(load(`git:${folder}/other.csv`), /no commit of the current branch has the file other.csv/);
    await assert.rejects(load(`git:${folder}/sub`), /is a folder/);
    await assert.rejects(load(`git:${folderWith()}/data.csv`), /not a git repository/);
    await assert.rejects(load('git:https://127.0.0.1/repo/data.csv'), /local clone/);
    await assert.rejects(load(input, { together: true }), /`together` does not go/);
    await assert.rejects(load(input, { asOf: '2024-01-01' }), /`asOf` does not go/);
    await assert.rejects(load(input, { versions: true }), /`versions` is for s3/);
    const { stderr } = await rireki(['load', 't', input], { cwd: folder, env: { PATH: '' } });
    assert.match(stderr, /needs git on the PATH/);
  }));

test('a backfill from the config shows its progress, stops on a signal, and goes on where it stopped', async () => {
  const { folder, commit } = repository();
  const count = 60;
  for (let at = 0; at < count; at++) commit(`2024-01-01T00:${String(at).padStart(2, '0')}:00Z`, csv(`v${at}`));
  writeFileSync(join(folder, 'rireki.yaml'), 'tables:\n  t: { key: id, source: { files: "git:data.csv" } }');
  const [cwd, words] = [folderWith(), ['run', '--config', join(folder, 'rireki.yaml')]];
  const { child, ended, until } = startRireki(words, { cwd, env: asTerminal() });
  await until(/\d+\/60, about \d+ (s|min) left/);
  child.kill('SIGINT');
  const stopped = await ended;
  assert.equal(stopped.status, 130);
  const done = Number(/Cancelled after (\d+) of 60 deliveries/.exec(stopped.stderr)?.[1]);
  const resumed = await rireki([...words, '--format', 'json'], { cwd });
  const loaded = JSON.parse(resumed.stdout).filter(({ status }) => status === 'loaded').length;
  // The load that was interrupted may have committed.
  assert.ok([count, count - 1].includes(done + loaded), `${done} + ${loaded}`);
  const { stdout } = await rireki(['sql', 'select count(*), count(distinct v) from t_history', '--format', 'csv'], {
    cwd,
  });
  assert.match(stdout, /\n60,60\n/);
});
