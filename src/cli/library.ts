/** Every command imports these when it runs. Exporting them from one file makes them one chunk of the bundle. */
export { openSession } from '../store/session.ts';
export { storeOf } from '../store/store.ts';
