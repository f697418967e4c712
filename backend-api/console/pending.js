// Follows the open reviews with one long poll, for the queue and for the count in the menu.
import { call, get } from './api.js';

/** Short, since a server that has frozen is noticed only when its answer is overdue. */
const WAIT_SECONDS = 3;
const OVERDUE_MS = 6000;
const RETRY_MS = 2000;
/** Keeps a busy queue from turning the long poll into a tight loop. */
const PAUSE_MS = 150;
const MOST_SHOWN = 200;
/** So that one runaway machine cannot push the others out of sight. */
const MOST_PER_MACHINE = 20;

class PendingReviews extends EventTarget {
  /** @type {import('./types.js').Review[]} Oldest first, so that a new one moves no other. */
  reviews = [];
  total = 0;
  /** @type {?string} Changes whenever a review is opened or closed. */
  version = null;
  /** @type {'connecting' | 'live' | 'offline'} */
  state = 'connecting';

  /** Fires `change` after each answer from the server. @param {AbortSignal} signal */
  async follow(signal) {
    let version = null;
    this.state = 'connecting';
    while (!signal.aborted) {
      try {
        const query = { status: 'pending', order: 'asc', limit: MOST_SHOWN, per_machine: MOST_PER_MACHINE };
        let page = await call('GET', 'intercepts', { query: { ...query, wait: WAIT_SECONDS, version }, signal, timeoutMs: OVERDUE_MS });
        const reviews = page.intercepts;
        ({ total: this.total, version } = page);
        while (page.next !== null && reviews.length < MOST_SHOWN) {
          page = await get('intercepts', { ...query, cursor: page.next }, signal);
          reviews.push(...page.intercepts);
        }
        this.reviews = reviews;
        this.version = version;
        this.state = 'live';
      } catch {
        if (signal.aborted) return;
        version = null;
        this.state = 'offline';
      }
      this.dispatchEvent(new Event('change'));
      await new Promise((resolve) => setTimeout(resolve, this.state === 'live' ? PAUSE_MS : RETRY_MS));
    }
  }
}

export const pending = new PendingReviews();
