"""Configures a one-host OpenStack on loopback. All of it is real but the hypervisor and the network's wiring.

cloud.py configure FOLDER PASTE   writes each program's launcher and settings, and fills the databases
cloud.py register                 enters the services in Keystone's catalogue
cloud.py furnish                  adds an image, flavours and a network
"""

import configparser
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from keystoneauth1 import identity, session

KEYSTONE = 'http://127.0.0.1:25000/v3'
PORTS = {'compute': 28774, 'placement': 28778, 'image': 29292, 'network': 29696}
BUS = 'rabbit://guest:guest@127.0.0.1:25673/'
ADMIN = dict(auth_url=KEYSTONE, username='admin', password='throw-away-password', project_name='admin',
             user_domain_id='default', project_domain_id='default')

# Debian's python3-* packages hold the code but not these programs.
PROGRAMS = {
    'nova-api': 'nova.cmd.api_os_compute',
    'nova-conductor': 'nova.cmd.conductor',
    'nova-scheduler': 'nova.cmd.scheduler',
    'nova-compute': 'nova.cmd.compute',
    'nova-manage': 'nova.cmd.manage',
    'glance-api': 'glance.cmd.api',
    'glance-manage': 'glance.cmd.manage',
    'neutron-server': 'neutron.cmd.eventlet.server',
    'neutron-manage': 'neutron.db.migration.cli',
}

# Nova fails a server whose port no driver binds, and a real driver needs an agent and a switch.
UNWIRED = '''from neutron_lib.plugins.ml2 import api
class Driver(api.MechanismDriver):
    def initialize(self): pass
    def bind_port(self, port): port.set_binding(port.segments_to_bind[0]['id'], 'other', {}, status='ACTIVE')
'''


def settings(home, paste):
    def database(name):
        return {'connection': f'mysql+pymysql://root@127.0.0.1:23306/{name}'}

    login = {'auth_type': 'password', **ADMIN}
    guarded = {
        'keystone_authtoken': {'interface': 'public', 'www_authenticate_uri': KEYSTONE, **login},
        'oslo_concurrency': {'lock_path': home},
    }
    keys = {'key_repository': home / 'keys'}
    return {
        'keystone': {'database': database('keystone'), 'identity': {'password_hash_rounds': 4},
                     'fernet_tokens': keys, 'fernet_receipts': keys, 'credential': keys},
        'placement': {'placement_database': database('placement'), **guarded},
        'glance': {
            'DEFAULT': {'bind_host': '127.0.0.1', 'bind_port': PORTS['image'], 'workers': 0},
            'database': database('glance'),
            'glance_store': {'filesystem_store_datadir': home / 'images'},
            'paste_deploy': {'flavor': 'keystone', 'config_file': paste / 'glance-common/glance-api-paste.ini'},
            **guarded,
        },
        'neutron': {
            'DEFAULT': {'bind_host': '127.0.0.1', 'bind_port': PORTS['network'], 'transport_url': BUS,
                        'state_path': home, 'api_paste_config': paste / 'neutron-common/api-paste.ini',
                        'core_plugin': 'ml2', 'api_workers': 0, 'rpc_workers': 0, 'rpc_state_report_workers': 0,
                        'notify_nova_on_port_status_changes': False, 'notify_nova_on_port_data_changes': False},
            'database': database('neutron'),
            'ml2': {'mechanism_drivers': 'unwired'},
            **guarded,
        },
        'nova': {
            'DEFAULT': {'my_ip': '127.0.0.1', 'osapi_compute_listen': '127.0.0.1', 'osapi_compute_workers': 1,
                        'osapi_compute_listen_port': PORTS['compute'], 'transport_url': BUS, 'state_path': home,
                        'compute_driver': 'fake.MediumFakeDriver'},
            'database': database('nova'),
            'api_database': database('nova_api'),
            'wsgi': {'api_paste_config': paste / 'nova-common/api-paste.ini'},
            'api': {'max_limit': 3},  # so that every longer list comes in pages
            'conductor': {'workers': 1},
            'scheduler': {'workers': 1},
            'vnc': {'enabled': False},
            'placement': login,
            'neutron': login,
            **guarded,
        },
        **{host: {'DEFAULT': {'host': host}} for host in os.environ['OPENSTACK_HOSTS'].split()},
    }


def configure(home, paste):
    home, paste = Path(home), Path(paste)
    for folder in 'keys', 'images', 'bin', 'bin/unwired-1.dist-info':
        (home / folder).mkdir()
    (home / 'bin/unwired.py').write_text(UNWIRED)
    (home / 'bin/unwired-1.dist-info/METADATA').write_text('Name: unwired\nVersion: 1\n')
    (home / 'bin/unwired-1.dist-info/entry_points.txt').write_text(
        '[neutron.ml2.mechanism_drivers]\nunwired = unwired:Driver\n')
    for name, module in PROGRAMS.items():
        (home / 'bin' / name).write_text(f'#!{sys.executable}\nfrom {module} import main\nraise SystemExit(main())\n')
        (home / 'bin' / name).chmod(0o755)
    for name, sections in settings(home, paste).items():
        parser = configparser.ConfigParser()
        parser.read_dict(sections)
        with open(home / f'{name}.conf', 'w') as file:
            parser.write(file)

    steps = {
        'keystone': ['db_sync', 'fernet_setup --keystone-user root --keystone-group root',
                     f'bootstrap --bootstrap-password {ADMIN["password"]} --bootstrap-public-url {KEYSTONE}'
                     ' --bootstrap-region-id here'],
        'nova': ['api_db sync', 'cell_v2 map_cell0', 'cell_v2 create_cell', 'db sync'],
        'neutron': ['upgrade heads'],
        'glance': ['db_sync'],
        'placement': ['db sync'],
    }

    def fill(name):
        for step in steps[name]:
            subprocess.run([f'{name}-manage', '--config-file', home / f'{name}.conf', *step.split()], check=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, steps))


def admin():
    return session.Session(auth=identity.V3Password(**ADMIN))


def url(service):
    return f'http://127.0.0.1:{PORTS[service]}' + ('/v2.1' if service == 'compute' else '')


def register():
    post = admin().post
    for kind in PORTS:
        service = post(f'{KEYSTONE}/services', json={'service': {'type': kind, 'name': kind}}).json()['service']
        endpoint = {'service_id': service['id'], 'interface': 'public', 'region_id': 'here', 'url': url(kind)}
        post(f'{KEYSTONE}/endpoints', json={'endpoint': endpoint})


def furnish():
    cloud = admin()
    image = {'name': 'debian', 'visibility': 'public', 'disk_format': 'raw', 'container_format': 'bare'}
    image = cloud.post(url('image') + '/v2/images', json=image).json()
    cloud.put(url('image') + image['file'], data=bytes(512), headers={'Content-Type': 'application/octet-stream'})
    for name, vcpus, ram in ('small', 1, 1024), ('medium', 2, 2048), ('large', 4, 8192), ('giant', 1, 40960):
        flavor = {'id': name + '-id', 'name': name, 'vcpus': vcpus, 'ram': ram, 'disk': 1}
        cloud.post(url('compute') + '/flavors', json={'flavor': flavor})
    network = cloud.post(url('network') + '/v2.0/networks', json={'network': {'name': 'lab'}}).json()['network']
    subnet = {'network_id': network['id'], 'ip_version': 4, 'cidr': '192.0.2.0/24', 'enable_dhcp': False}
    cloud.post(url('network') + '/v2.0/subnets', json={'subnet': subnet})


{'configure': configure, 'register': register, 'furnish': furnish}[sys.argv[1]](*sys.argv[2:])
