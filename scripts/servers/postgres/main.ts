import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { freePort } from '../../free-port.ts';

const DEBIAN = '/usr/lib/postgresql';
const SETTINGS = {
  listen_addresses: '127.0.0.1',
  unix_socket_directories: '',
  wal_level: 'logical',
  track_commit_timestamp: 'on',
  max_replication_slots: 64,
  fsync: 'off',
  // A test names a standby that never comes, and only its own session is to wait for it.
  synchronous_commit: 'local',
  full_page_writes: 'off',
  shared_buffers: '256MB',
  max_wal_size: '2GB',
  // No result may depend on the server's zone, so it is not UTC.
  timezone: 'America/St_Johns',
};

/** Only members of the role `with_password`, which a test may create, must give one. */
const ACCESS = `
host all +with_password 127.0.0.1/32 scram-sha-256
host all,replication all 127.0.0.1/32 trust
`;

function programFolder(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...versions.map((name) => join(DEBIAN, name, 'bin'))];
  const initdb = folders.map((folder) => join(folder, 'initdb')).find(existsSync);
  if (initdb) return dirname(realpathSync(initdb));
  console.error('There is no initdb on the PATH. Install PostgreSQL 15 or later: apt-get install postgresql');
  process.exit(1);
}

/** PostgreSQL refuses to run as root. */
function unprivileged(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

const programs = programFolder();
const user = unprivileged();
const data = mkdtempSync(join(tmpdir(), 'rireki-postgres-'));
process.on('exit', () => rmSync(data, { recursive: true, force: true }));
if (user) chownSync(data, user.uid, user.gid);

let stop: () => void = () => process.exit(0);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop());

// Like most real servers, it sorts text by language and not by code point.
const locale = ['--encoding=UTF8', '--locale=C', '--locale-provider=icu', '--icu-locale=en-US'];
execFileSync(join(programs, 'initdb'), ['-D', data, '--username=postgres', '--auth=trust', '--no-sync', ...locale], {
  ...user,
  cwd: data,
  stdio: ['ignore', 'ignore', 'inherit'],
});

writeFileSync(join(data, 'pg_hba.conf'), ACCESS);

const port = await freePort();
const settings = Object.entries({ ...SETTINGS, port }).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
const server = spawn(join(programs, 'postgres'), ['-D', data, ...settings], {
  ...user,
  cwd: data,
  stdio: ['ignore', 'ignore', 'pipe'],
});

let isStopping = false;
stop = () => {
  isStopping = true;
  // An immediate shutdown: nothing here is worth a checkpoint.
  server.kill('SIGQUIT');
};

const lastLines: string[] = [];
let isReady = false;
createInterface({ input: server.stderr }).on('line', (line) => {
  if (lastLines.push(line) > 20) lastLines.shift();
  if (isReady || !line.includes('ready to accept connections')) return;
  isReady = true;
  console.log(`postgres://postgres@127.0.0.1:${port}/postgres?schema={}`);
});

await once(server, 'exit');
if (!isStopping) console.error(`PostgreSQL stopped:\n${lastLines.join('\n')}`);
process.exit(isStopping ? 0 : 1);
