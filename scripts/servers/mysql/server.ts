/** What the throwaway MySQL and MariaDB servers have in common. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { condaPrefix } from '../../conda.ts';
import { freePort } from '../../free-port.ts';

const SETTINGS = [
  ...['--bind-address=127.0.0.1', '--skip-name-resolve', '--log-bin=binlog', '--binlog-format=ROW'],
  ...['--binlog-row-metadata=FULL', '--sync-binlog=0', '--innodb-flush-log-at-trx-commit=0'],
  ...['--innodb-buffer-pool-size=256M', '--innodb-doublewrite=0', '--max-allowed-packet=64M'],
  '--character-set-server=utf8mb4',
  // No result may depend on the server's zone, so it is not UTC.
  '--default-time-zone=-03:30',
];

/** The account is not written to the binlog, so that a second server can replicate all of it. */
const ACCOUNT = `
set sql_log_bin = 0;
create user rireki@'127.0.0.1';
grant all on *.* to rireki@'127.0.0.1' with grant option;
create database app;
`;

interface Programs {
  /** Each is a program and its own arguments. */
  initialize: string[];
  server: string[];
}

/** Prints a URL once the server is ready, and serves until the process is ended. Its own arguments go to the server. */
export async function serve({
  initialize: [initializer = '', ...toInitialize],
  server: [program = '', ...own],
}: Programs) {
  const folder = mkdtempSync(join(tmpdir(), 'rireki-mysql-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  let stop: () => void = () => process.exit(0);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop());

  const common = ['--no-defaults', `--user=${userInfo().username}`, `--datadir=${join(folder, 'data')}`];
  execFileSync(initializer, [...common, ...toInitialize], { stdio: 'pipe' });
  writeFileSync(join(folder, 'account.sql'), ACCOUNT);
  const port = await freePort();
  const places = [`--port=${port}`, `--server-id=${port}`, `--socket=${join(folder, 'socket')}`];
  const server = spawn(
    program,
    [...common, ...places, `--init-file=${join(folder, 'account.sql')}`, ...SETTINGS, ...own, ...process.argv.slice(2)],
    { stdio: ['ignore', 'ignore', 'pipe'] },
  );

  let isStopping = false;
  stop = () => {
    isStopping = true;
    // Nothing here is worth an orderly shutdown.
    server.kill('SIGKILL');
  };

  const lastLines: string[] = [];
  let isReady = false;
  createInterface({ input: server.stderr }).on('line', (line) => {
    if (lastLines.push(line) > 20) lastLines.shift();
    if (isReady || !line.includes('ready for connections')) return;
    isReady = true;
    console.log(`mysql://rireki@127.0.0.1:${port}/app`);
  });

  await once(server, 'exit');
  if (!isStopping) console.error(`${program} stopped:\n${lastLines.join('\n')}`);
  process.exit(isStopping ? 0 : 1);
}

/** A release of MySQL, which is installed from conda-forge on first use. */
export function serveMysql(version: string, settings: string[]): Promise<void> {
  const mysqld = join(condaPrefix(`mysql-${version}`, `mysql-server=${version}`), 'bin', 'mysqld');
  return serve({
    initialize: [mysqld, '--initialize-insecure', '--innodb-flush-method=nosync'],
    server: [mysqld, '--mysqlx=OFF', '--innodb-flush-method=nosync', ...settings],
  });
}
