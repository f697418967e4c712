// Signing in, the frame around the pages, and the choice of page from the address.
import { ApiError, forgetToken, get, savedToken, saveToken } from './api.js';
import { fill, h, icon } from './dom.js';
import { eventsPage } from './events.js';
import { machinesPage } from './machines.js';
import { noisePage } from './noise.js';
import { overviewPage } from './overview.js';
import { pending } from './pending.js';
import { profilesPage } from './profiles.js';
import { queuePage } from './queue.js';
import { sessionPage } from './session.js';
import { sessionsPage } from './sessions.js';
import { settle } from './settle.js';
import { tokensPage } from './tokens.js';
import { emptyState, errorText, field, formValues, panel } from './widgets.js';

/** @typedef {import('./types.js').Identity} Identity */
/**
 * @typedef {object} Page
 * @property {import('./dom.js').IconName} name Its address, and its icon.
 * @property {string} title
 * @property {(visit: import('./types.js').Visit) => Promise<import('./dom.js').Child[]>} draw
 * @property {boolean} [adminOnly]
 */

const THEME_KEY = 'shadow-wrap-theme';
const CONSOLE_ROLES = ['viewer', 'reviewer', 'admin'];
const CONNECTION_STATES = { connecting: 'Connecting', live: 'Live', offline: 'Cut off' };

/** @type {Page[]} */
const PAGES = [
  { name: 'queue', title: 'Queue', draw: queuePage },
  { name: 'overview', title: 'Overview', draw: overviewPage },
  { name: 'noise', title: 'Noise', draw: noisePage },
  { name: 'sessions', title: 'Sessions', draw: (visit) => (visit.id ? sessionPage(visit) : sessionsPage(visit)) },
  { name: 'events', title: 'Events', draw: eventsPage },
  { name: 'machines', title: 'Machines', draw: machinesPage },
  { name: 'profiles', title: 'Profiles', draw: profilesPage },
  { name: 'tokens', title: 'Tokens', draw: tokensPage, adminOnly: true },
];

const app = /** @type {HTMLElement} */ (document.getElementById('app'));
let signedIn = new AbortController();

function brand() {
  return h('div', { class: 'brand' }, h('img', { src: 'icon.svg', alt: '', width: 26, height: 26 }), 'shadow-wrap');
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

function toggleTheme() {
  const theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
  localStorage.setItem(THEME_KEY, theme);
  setTheme(theme);
}

/** @param {string} [problem] */
function showSignIn(problem) {
  signedIn.abort();
  document.querySelector('dialog')?.close();
  document.title = 'Sign in · shadow-wrap';
  const form = h('form', { class: 'panel sign-in' },
    brand(),
    h('h1', {}, 'Sign in'),
    field('Access token', h('input', { name: 'token', type: 'password', required: true, autofocus: true, pattern: '\\s*\\w+\\s*', autocomplete: 'current-password' })),
    h('label', { class: 'check' }, h('input', { name: 'lasting', type: 'checkbox' }), 'Stay signed in on this device'),
    h('p', { class: 'notice bad', role: 'alert' }, problem),
    h('button', { class: 'primary' }, 'Sign in'),
    h('p', { class: 'muted' }, 'No token? Ask an admin, or run this beside the server:'),
    h('pre', { class: 'command' }, 'shadow-wrap-server token create \\\n  --role admin --name NAME'));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const { token, lasting } = formValues(form);
    saveToken(token, Boolean(lasting));
    start();
  });
  fill(app, form);
}

/** @param {string} [problem] */
function signOut(problem) {
  forgetToken();
  showSignIn(problem);
}

class Frame {
  main = h('main', { tabindex: -1 });
  waiting = h('span', { class: 'waiting' });
  connection = h('span', { class: 'connection' });
  cutOff = h('p', { class: 'cut-off', role: 'alert' });
  title = '';
  visit = new AbortController();

  /** @param {Identity} me */
  constructor(me) {
    this.me = me;
    this.pages = PAGES.filter((page) => !page.adminOnly || me.role === 'admin');
    // A link to the address that is already shown changes no hash.
    const refresh = (/** @type {Page} */ page) => location.hash === `#/${page.name}` && this.draw();
    this.links = this.pages.map((page) => h('a', { href: `#/${page.name}`, onclick: () => refresh(page) },
      icon(page.name), h('span', {}, page.title), page.name === 'queue' && this.waiting));
    const tool = (/** @type {import('./dom.js').IconName} */ name, /** @type {string} */ label, /** @type {() => void} */ action) => h(
      'button', { class: 'quiet', title: label, 'aria-label': label, onclick: () => action() }, icon(name));
    this.element = h('div', { class: 'frame' },
      h('aside', {},
        brand(),
        h('nav', { class: 'menu', 'aria-label': 'Pages' }, this.links),
        this.connection,
        h('div', { class: 'account' },
          h('div', {}, h('strong', {}, me.name), h('small', {}, me.role)),
          tool('theme', 'Switch theme', toggleTheme), me.signed_in_by === 'token' && tool('leave', 'Sign out', signOut))),
      this.main, this.cutOff);
  }

  showWaiting() {
    fill(this.waiting, pending.total || null);
    fill(this.connection, CONNECTION_STATES[pending.state]);
    this.connection.dataset.state = pending.state;
    const warning = pending.state === 'offline' ? 'Cut off from the server. This page may be out of date. Trying again…' : '';
    if (this.cutOff.textContent !== warning) fill(this.cutOff, warning);
    document.title = `${pending.total ? `(${pending.total}) ` : ''}${this.title} · shadow-wrap`;
  }

  async draw() {
    this.visit.abort();
    this.visit = new AbortController();
    const { signal } = this.visit;
    const [path, search] = location.hash.slice(2).split('?');
    const [name, id = ''] = path.split('/');
    const page = this.pages.find((candidate) => candidate.name === name) ?? this.pages[0];
    this.links.forEach((link, index) => link.setAttribute('aria-current', String(this.pages[index] === page)));
    this.title = page.title;
    this.showWaiting();
    this.main.setAttribute('aria-busy', 'true');

    let content;
    try {
      const query = new URLSearchParams(search);
      content = await page.draw({ me: this.me, id: decodeURIComponent(id), query, signal, reload: () => this.draw() });
    } catch (error) {
      content = [panel('', emptyState('cross', 'This page could not be loaded', errorText(error)))];
    }
    if (signal.aborted) return;
    fill(this.main, ...content);
    this.main.setAttribute('aria-busy', 'false');
    // The keyboard goes on from the top of the page, and never from a control that has changed its meaning.
    if (!document.querySelector('dialog')) this.main.focus({ preventScroll: true });
    settle();
  }
}

/** @param {Identity} me @param {AbortSignal} signal Ends this sign-in. */
function showConsole(me, signal) {
  const frame = new Frame(me);
  addEventListener('hashchange', () => frame.draw(), { signal });
  const refusal = me.signed_in_by === 'token' ? 'Your token is no longer valid.' : 'Your sign-in has ended. Reload this page to sign in again.';
  addEventListener('sign-in-refused', () => signOut(refusal), { signal });
  pending.addEventListener('change', () => frame.showWaiting(), { signal });
  signal.addEventListener('abort', () => frame.visit.abort());
  fill(app, frame.element);
  pending.follow(signal);
  frame.draw();
}

async function start() {
  // A sign-in link carries its token after the #, which is never sent, and must not stay in the history.
  const linked = /^#token=(\w+)$/.exec(location.hash);
  if (linked) {
    saveToken(linked[1], false);
    history.replaceState(null, '', location.pathname);
  }
  // This sign-in replaces any earlier one, also one that still waits for its answer.
  signedIn.abort();
  signedIn = new AbortController();
  const { signal } = signedIn;
  try {
    const me = await get('me');
    if (signal.aborted) return;
    if (CONSOLE_ROLES.includes(me.role)) showConsole(me, signal);
    else signOut('That token is for machines, which cannot use the console.');
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof ApiError && error.status === 401) signOut(savedToken() ? 'That token is not valid.' : undefined);
    else showSignIn(errorText(error));
  }
}

const darkPreferred = matchMedia('(prefers-color-scheme: dark)');
const followPreference = () => setTheme(localStorage.getItem(THEME_KEY) ?? (darkPreferred.matches ? 'dark' : 'light'));
darkPreferred.addEventListener('change', followPreference);
followPreference();
addEventListener('hashchange', () => location.hash.startsWith('#token=') && start());
start();
