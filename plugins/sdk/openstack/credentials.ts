import { InputError } from 'mapek/plugin';

/** Missing options are read from the `OS_*` variables that a cloud's `openrc` file sets. */
export interface OpenStackCredentials {
  /** Keystone's address, with or without `/v3`. */
  authUrl?: string;
  applicationCredentialId?: string;
  applicationCredentialSecret?: string;
  username?: string;
  password?: string;
  /** The domain's name. Default: the default domain. */
  userDomain?: string;
  /** The project's name. */
  project?: string;
  projectId?: string;
  projectDomain?: string;
  /** Needed where the catalogue has several. */
  region?: string;
  /** Which of a service's endpoints to use. Default `public`. */
  interface?: string;
}

export interface Login {
  url: string;
  /** The body of Keystone's request for a token. */
  body: unknown;
  secret: string;
  region: string | undefined;
  interface: string;
}

type EnvVariables = Readonly<Record<string, string | undefined>>;

export function resolveLogin(given: OpenStackCredentials, env: EnvVariables): Login {
  const authUrl = given.authUrl ?? env.OS_AUTH_URL;
  if (!authUrl) throw missing('authUrl', 'OS_AUTH_URL');
  const url = URL.parse(authUrl);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new InputError("OpenStack's authUrl must be an http or https address with no user name or password in it");
  }
  const id = given.applicationCredentialId ?? (given.username ? undefined : env.OS_APPLICATION_CREDENTIAL_ID);
  return {
    url: `${url.origin}${url.pathname.replace(/(\/v3)?\/*$/, '')}/v3/auth/tokens`,
    ...(id ? asApplication(id, given, env) : asUser(given, env)),
    region: given.region ?? (env.OS_REGION_NAME || undefined),
    interface: (given.interface ?? (env.OS_INTERFACE || 'public')).replace(/URL$/, ''),
  };
}

function asApplication(id: string, given: OpenStackCredentials, env: EnvVariables): Pick<Login, 'body' | 'secret'> {
  const secret = given.applicationCredentialSecret ?? env.OS_APPLICATION_CREDENTIAL_SECRET;
  if (!secret) throw missing('applicationCredentialSecret', 'OS_APPLICATION_CREDENTIAL_SECRET');
  const identity = { methods: ['application_credential'], application_credential: { id, secret } };
  return { secret, body: { auth: { identity } } };
}

function asUser(given: OpenStackCredentials, env: EnvVariables): Pick<Login, 'body' | 'secret'> {
  const name = given.username ?? env.OS_USERNAME;
  const password = given.password ?? env.OS_PASSWORD;
  const projectId = given.projectId ?? (given.project ? undefined : env.OS_PROJECT_ID);
  const projectName = given.project ?? env.OS_PROJECT_NAME;
  if (!name) throw missing('username', 'OS_USERNAME');
  if (!password) throw missing('password', 'OS_PASSWORD');
  if (!projectId && !projectName) throw missing('project', 'OS_PROJECT_NAME');

  const userDomain = domain(given.userDomain ?? env.OS_USER_DOMAIN_NAME, env.OS_USER_DOMAIN_ID);
  const projectDomain = domain(given.projectDomain ?? env.OS_PROJECT_DOMAIN_NAME, env.OS_PROJECT_DOMAIN_ID);
  const identity = { methods: ['password'], password: { user: { name, password, domain: userDomain } } };
  const project = projectId ? { id: projectId } : { name: projectName, domain: projectDomain };
  return { secret: password, body: { auth: { identity, scope: { project } } } };
}

const domain = (name?: string, id?: string): object => (name ? { name } : { id: id || 'default' });

const missing = (option: string, variable: string): InputError =>
  new InputError(`OpenStack needs the option ${option} or the variable ${variable}, which its openrc file sets`);
