// Which proxy a download takes, where no editor decides that.
import { Agent, EnvHttpProxyAgent, fetch, ProxyAgent, type Dispatcher } from 'undici';
import { isLoopback } from '../common/loopback';
import { windowsProxyFor } from './windows/proxy';

const direct = new Agent();
const proxyAgents = new Map<string, Dispatcher>();
let environmentAgent: Dispatcher | undefined;

/** Windows and symsrv write a proxy as `HOST:PORT`, with no scheme. */
function asUrl(proxy: string): string {
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The text is not repeated: it may hold a password.
  if (!URL.canParse(url) || !/^https?:/i.test(url)) throw new Error("the proxy's address is neither HOST:PORT nor an http(s) URL");
  return url;
}

function agentFor(proxy: string): Dispatcher {
  const agent = proxyAgents.get(proxy) ?? new ProxyAgent(asUrl(proxy));
  proxyAgents.set(proxy, agent);
  return agent;
}

/** HTTPS_PROXY and HTTP_PROXY, less the hosts in NO_PROXY. */
function agentFromEnvironment(): Dispatcher | undefined {
  const named = (variable: string): string | undefined => {
    const proxy = process.env[variable] || process.env[variable.toUpperCase()];
    return proxy && asUrl(proxy);
  };
  const httpProxy = named('http_proxy');
  const httpsProxy = named('https_proxy');
  if (httpProxy || httpsProxy) environmentAgent ??= new EnvHttpProxyAgent({ httpProxy, httpsProxy });
  return environmentAgent;
}

async function routeTo(url: URL, proxy: string | undefined): Promise<Dispatcher> {
  if (isLoopback(url.hostname)) return direct;
  if (proxy) return agentFor(proxy);
  const fromEnvironment = agentFromEnvironment();
  if (fromEnvironment) return fromEnvironment;
  const fromWindows = process.platform === 'win32' ? await windowsProxyFor(url) : undefined;
  return fromWindows ? agentFor(fromWindows) : direct;
}

/** A `fetch` that chooses the route anew for each hop, since a server inside a firewall may redirect to one outside. */
export async function fetchThroughProxy(first: URL, proxy: string | undefined): Promise<typeof fetch> {
  // Windows may take seconds to find its proxy. That is waited for here, so that it is not held against the server.
  await routeTo(first, proxy);
  const dispatcher = direct.compose(() => (options, handler) => {
    routeTo(new URL(options.origin!), proxy)
      .then((route) => route.dispatch(options, handler))
      .catch((error: Error) => handler.onError?.(error));
    return true;
  });
  return (url, init) => fetch(url, { ...init, dispatcher });
}
