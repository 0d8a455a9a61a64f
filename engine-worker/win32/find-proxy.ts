// A program of its own, with no engine in it: prints, as JSON, the proxy and bypass lists that Windows has for the URL in its argument.
// It ends at once, so nothing that WinHTTP allocates is freed.
import koffi from 'koffi';
import { imported, type Handle } from './library';

const WINHTTP_ACCESS_TYPE_NO_PROXY = 1;
const WINHTTP_AUTOPROXY_AUTO_DETECT = 1;
const WINHTTP_AUTOPROXY_CONFIG_URL = 2;
const WINHTTP_AUTO_DETECT_TYPE_DHCP = 1;
const WINHTTP_AUTO_DETECT_TYPE_DNS_A = 2;

koffi.struct('WINHTTP_CURRENT_USER_IE_PROXY_CONFIG', {
  fAutoDetect: 'int',
  lpszAutoConfigUrl: 'str16',
  lpszProxy: 'str16',
  lpszProxyBypass: 'str16',
});
koffi.struct('WINHTTP_AUTOPROXY_OPTIONS', {
  dwFlags: 'uint32',
  dwAutoDetectFlags: 'uint32',
  lpszAutoConfigUrl: 'str16',
  lpvReserved: 'void *',
  dwReserved: 'uint32',
  fAutoLogonIfChallenged: 'int',
});
koffi.struct('WINHTTP_PROXY_INFO', { dwAccessType: 'uint32', lpszProxy: 'str16', lpszProxyBypass: 'str16' });

interface ProxyInfo {
  lpszProxy?: string | null;
  lpszProxyBypass?: string | null;
}

interface UserSettings extends ProxyInfo {
  fAutoDetect?: number;
  lpszAutoConfigUrl?: string | null;
}

const getUserSettings = imported('winhttp.dll', 'int WinHttpGetIEProxyConfigForCurrentUser(_Out_ WINHTTP_CURRENT_USER_IE_PROXY_CONFIG *)');
const getMachineSettings = imported('winhttp.dll', 'int WinHttpGetDefaultProxyConfiguration(_Out_ WINHTTP_PROXY_INFO *)');
const openSession = imported<Handle>('winhttp.dll', 'void *WinHttpOpen(str16, uint32, str16, str16, uint32)');
const getProxyForUrl = imported(
  'winhttp.dll',
  'int WinHttpGetProxyForUrl(void *, str16, WINHTTP_AUTOPROXY_OPTIONS *, _Out_ WINHTTP_PROXY_INFO *)',
);

/** What the setup script says, whether it is named or detected. `undefined` when there is none, or it fails. */
function fromScript(url: string, { fAutoDetect, lpszAutoConfigUrl = null }: UserSettings): ProxyInfo | undefined {
  if (!fAutoDetect && !lpszAutoConfigUrl) return undefined;
  const options = {
    dwFlags: lpszAutoConfigUrl ? WINHTTP_AUTOPROXY_CONFIG_URL : WINHTTP_AUTOPROXY_AUTO_DETECT,
    dwAutoDetectFlags: lpszAutoConfigUrl ? 0 : WINHTTP_AUTO_DETECT_TYPE_DHCP | WINHTTP_AUTO_DETECT_TYPE_DNS_A,
    lpszAutoConfigUrl,
    lpvReserved: null,
    dwReserved: 0,
    fAutoLogonIfChallenged: 1,
  };
  const info: ProxyInfo = {};
  const session = openSession('FirstChance', WINHTTP_ACCESS_TYPE_NO_PROXY, null, null, 0);
  return getProxyForUrl(session, url, options, info) ? info : undefined;
}

/** The user's fixed proxy, or else the one that `netsh winhttp set proxy` gave the computer. */
function fixedProxy(user: UserSettings): ProxyInfo {
  if (user.lpszProxy) return user;
  const machine: ProxyInfo = {};
  return getMachineSettings(machine) ? machine : {};
}

function findProxy(url: string): ProxyInfo {
  const read: UserSettings = {};
  // A service's account has no such settings.
  const user = getUserSettings(read) ? read : {};
  return fromScript(url, user) ?? fixedProxy(user);
}

const found = findProxy(process.argv[2] ?? '');
console.log(JSON.stringify({ proxy: found.lpszProxy, bypass: found.lpszProxyBypass }));
