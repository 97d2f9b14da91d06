/** The same server as `postgres`, from PostgreSQL 18, which is installed from conda-forge on first use. */
import { delimiter, join } from 'node:path';
import { condaPrefix } from '../../conda.ts';

process.env.PATH = `${join(condaPrefix('postgres18', 'postgresql=18'), 'bin')}${delimiter}${process.env.PATH}`;
await import('../postgres/main.ts');
