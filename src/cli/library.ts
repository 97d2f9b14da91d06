/** What every command needs once it runs, as one chunk of the bundle. */
export { openSession } from '../store/session.ts';
export { storeOf } from '../store/store.ts';
