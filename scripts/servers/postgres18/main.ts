/** The same server as `postgres`, from PostgreSQL 18, which is installed from conda-forge on first use. */
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

// Started by root, the server runs as another user, who may not be able to enter root's home.
const cache = process.getuid?.() === 0 ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const prefix = join(cache, 'rireki', 'postgres18');
const complete = join(prefix, 'installed');
if (!existsSync(complete)) {
  console.error(`Installing PostgreSQL 18 from conda-forge into ${prefix}, with micromamba.`);
  rmSync(prefix, { recursive: true, force: true });
  const create = ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge'];
  execFileSync('micromamba', [...create, 'postgresql=18'], { stdio: ['ignore', 2, 2] });
  writeFileSync(complete, '');
}
process.env.PATH = `${join(prefix, 'bin')}${delimiter}${process.env.PATH}`;
await import('../postgres/main.ts');
