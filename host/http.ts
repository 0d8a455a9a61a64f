import type { RequestInit, Response } from 'undici';
import { messageOf, systemCodeOf } from '../common/errors/error';

export interface HttpOptions {
  /** For the answer to begin, and for each pause in its body. */
  timeout: number;
  signal?: AbortSignal;
  /** A bearer token. `fetch` drops it at a redirect to another origin. */
  token?: string;
  /** `HOST:PORT` or a URL. It wins over every other proxy setting. */
  proxy?: string;
}

export interface HttpResponse {
  status: number;
  length?: number;
  body: AsyncIterable<Uint8Array>;
  /** Drops the body unread. */
  discard(): void;
}

/** The server or the proxy is down or silent, so the next request would fare no better. */
export class Unreachable extends Error {}

type Fetch = (url: URL, init: Pick<RequestInit, 'headers' | 'signal'>) => Promise<Response>;

/** Some servers give symbols only to what calls itself symsrv. */
const USER_AGENT = 'Microsoft-Symbol-Server/10.0 FirstChance';
const CONNECTION_FAILURES = /^(ECONN|ENOTFOUND|EAI_|EHOST|ENET|ETIMEDOUT|UND_ERR_\w+_TIMEOUT)/;

let editorHandlesProxies = (): boolean => false;

/**
 * VS Code replaces the global `fetch` with one that follows its `http.*` settings, the system's proxy and its certificates,
 * and that signs in to proxies. Downloads use that one while `isOn` says that the user has not turned it off.
 */
export function useEditorFetch(isOn: () => boolean): void {
  editorHandlesProxies = isOn;
}

async function chooseFetch(url: URL, proxy: string | undefined): Promise<Fetch> {
  if (!proxy && editorHandlesProxies()) return fetch as unknown as Fetch;
  const { fetchThroughProxy } = await import('./proxy');
  return fetchThroughProxy(url, proxy);
}

/** `fetch` refuses a URL with a password in it, so that moves to a header. */
function requestFor(address: string, token: string | undefined): { url: URL; headers: Record<string, string> } {
  const url = new URL(address);
  const headers: Record<string, string> = { 'user-agent': USER_AGENT };
  if (token) headers.authorization = `Bearer ${token}`;
  else if (url.username || url.password) {
    const credentials = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
    headers.authorization = `Basic ${Buffer.from(credentials).toString('base64')}`;
  }
  url.username = '';
  url.password = '';
  return { url, headers };
}

/** `fetch` says only "fetch failed"; what happened is at the end of the chain of causes. */
function rootCause(error: unknown): unknown {
  if (error instanceof Error && error.cause instanceof Error) return rootCause(error.cause);
  const code = systemCodeOf(error) ?? '';
  return CONNECTION_FAILURES.test(code) ? new Unreachable(messageOf(error) || code) : error;
}

/** A GET, through redirects and the user's proxy. */
export async function httpGet(address: string, { timeout, signal, token, proxy }: HttpOptions): Promise<HttpResponse> {
  const { url, headers } = requestFor(address, token);
  const get = await chooseFetch(url, proxy);
  const controller = new AbortController();
  const silence = setTimeout(() => controller.abort(new Unreachable(`it did not answer for ${timeout / 1000} s`)), timeout);
  const discard = (): void => {
    clearTimeout(silence);
    controller.abort();
  };

  async function* bodyOf(response: Response): AsyncGenerator<Uint8Array> {
    try {
      for await (const chunk of response.body ?? []) {
        silence.refresh();
        yield chunk as Uint8Array;
      }
    } catch (error) {
      throw rootCause(error);
    } finally {
      discard();
    }
  }

  try {
    const response = await get(url, { headers, signal: AbortSignal.any(signal ? [signal, controller.signal] : [controller.signal]) });
    silence.refresh();
    if (url.protocol === 'https:' && response.url.startsWith('http:')) throw new Error('it redirects from https: to http:');
    // The length of a compressed body says nothing of what `fetch` unpacks from it.
    const length = response.headers.has('content-encoding') ? 0 : Number(response.headers.get('content-length'));
    return { status: response.status, length: length || undefined, body: bodyOf(response), discard };
  } catch (error) {
    discard();
    throw rootCause(error);
  }
}
