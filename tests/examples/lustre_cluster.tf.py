"""examples/lustre-cluster, with the same addresses and variables, and no HCL."""

from bindings import google

from landform.build import Condition, Config, Dynamic, Lifecycle, fn, ref, when


def settings(config, name, description, validation=None, **defaults):
    """A variable that is an object, of which each attribute has a default."""
    attributes = [
        f'{key} = optional(string, "{value}")' if isinstance(value, str) else f"{key} = optional(number, {value})"
        for key, value in defaults.items()
    ]
    constraint = f"object({{ {', '.join(attributes)} }})"
    return config.variable(name, constraint, description=description, default={}, validation=validation)


def servers(config, name, **defaults):
    def validation(given):
        is_valid = (given.nodes >= 1) & fn.contains(fn.range(1, 9), given.disks)
        return [Condition(is_valid, f"Use at least one {name} server, with 1 to 8 disks.")]

    return settings(config, name, f"The {name} servers, and the disks of each.", validation, **defaults)


def layout(config):
    """The nodes and the disks, each by its name."""
    management = settings(
        config,
        "management",
        "The management server.",
        machine_type="n2-standard-2",
        disk_type="pd-standard",
        disk_gb=128,
    )
    metadata = servers(
        config, "metadata", nodes=1, machine_type="n2-standard-8", disks=1, disk_type="pd-ssd", disk_gb=256
    )
    storage = servers(
        config, "storage", nodes=2, machine_type="n2-standard-16", disks=2, disk_type="pd-standard", disk_gb=2048
    )
    clients = settings(config, "clients", "The nodes that mount it.", nodes=1, machine_type="n2-standard-4")
    roles = {
        "management": fn.merge(management, {"nodes": 1, "disks": 1, "target": "mgs"}),
        "metadata": fn.merge(metadata, {"target": "mdt"}),
        "storage": fn.merge(storage, {"target": "ost"}),
        "client": fn.merge(clients, {"disks": 0, "disk_type": None, "disk_gb": None, "target": None}),
    }

    def nodes_of(role, given):
        return fn.range(given["nodes"]).to_map(
            lambda number: (f"{role}-{number}", fn.merge(given, {"role": role, "number": number}))
        )

    def disks_of(name, node):
        return fn.range(node.disks).map(
            lambda slot: {
                "name": f"{node.target}-{node.number}-{slot}",
                "node": name,
                "target": node.target,
                "index": node.number * 8 + slot,
                "type": node.disk_type,
                "gb": node.disk_gb,
            }
        )

    nodes = config.local("nodes", fn.merge(*(nodes_of(*each) for each in roles.items())))
    return nodes, config.local("disks", fn.flatten(nodes.map(disks_of)).to_map(lambda disk: (disk.name, disk)))


def network(config, name):
    cidr = config.variable("cidr", str, default="10.0.0.0/22")
    whole = config.add("cluster", google.ComputeNetwork(name=name, auto_create_subnetworks=False))
    subnetwork = google.ComputeSubnetwork(
        name=name, network=whole.id, ip_cidr_range=cidr, private_ip_google_access=True
    )

    def firewall(suffix, source, port):
        allow = google.ComputeFirewall.Allow(protocol="tcp", ports=[port])
        return google.ComputeFirewall(name=f"{name}-{suffix}", network=whole.id, source_ranges=[source], allow=[allow])

    config.add("ssh", firewall("ssh", "35.235.240.0/20", "22"))
    return config.add("cluster", subnetwork), config.add("lustre", firewall("lnet", cidr, "988"))


def identity(config, project, name):
    account = config.add(
        "node", google.ServiceAccount(account_id=f"{name}-node", display_name=f"Nodes of the Lustre cluster {name}")
    )
    role = config.add(
        "reporter",
        google.ProjectIamCustomRole(
            role_id=f"{name}StartupReporter",
            title="Reports the start-up of a Lustre node",
            permissions=["runtimeconfig.variables.create", "runtimeconfig.variables.update"],
        ),
    )
    member = google.ProjectIamMember(project=project, role=role.id, member=f"serviceAccount:{account.email}")
    return account, config.add("reporter", member)


def waiter(config, name, reports, instances):
    timeout = config.variable("startup_timeout", int, default=900)
    properties = {
        "parent": reports.id,
        "waiter": "nodes",
        "timeout": f"{timeout}s",
        "success": {"cardinality": {"path": "/success", "number": fn.length(instances)}},
        "failure": {"cardinality": {"path": "/failure", "number": 1}},
    }
    resource = {"name": f"{name}-waiter", "type": "runtimeconfig.v1beta1.waiter", "properties": properties}
    deployment = google.DeploymentManagerDeployment
    target = deployment.Target(config=deployment.Target.Config(content=fn.yamlencode({"resources": [resource]})))
    config.add(
        "waiter",
        deployment(name=f"{name}-waiter", target=target),
        count=when(timeout == None, 0, 1),  # noqa: E711
        lifecycle=Lifecycle(ignore_changes=["target"]),
    )


def build(config: Config) -> None:
    config.terraform(required_providers={"google": {"source": "hashicorp/google", "version": "~> 3.90"}})
    project, image = config.variable("project", str), config.variable("image", str)
    zone = config.variable("zone", str, default="us-central1-f")
    name = config.variable(
        "name",
        str,
        default="lustre",
        validation=lambda given: [Condition(fn.can(fn.regex("^[a-z][a-z0-9]{0,7}$", given)), "Use a short name.")],
    )
    config.provider(google.Provider(project=project, region=fn.regex("^(.+)-[a-z]$", zone)[0], zone=zone))

    nodes, disks = layout(config)
    subnetwork, firewall = network(config, name)
    account, may_report = identity(config, project, name)
    reports = config.add("startup", google.RuntimeconfigConfig(name=f"{name}-startup"))
    addresses = config.add(
        "server",
        lambda key, _: google.ComputeAddress(name=f"{name}-{key}", address_type="INTERNAL", subnetwork=subnetwork.id),
        for_each=nodes.to_map(lambda key, node: (key, node), where=lambda _, node: node.role != "client"),
    )
    management_nid = f"{addresses['management-0'].address}@tcp"
    targets = config.add(
        "target",
        lambda key, disk: google.ComputeDisk(
            name=f"{name}-{key}", type=disk.type, size=disk.gb, labels={"cluster": name, "target": disk.target}
        ),
        for_each=disks,
    )

    def instance(key, node):
        kind, is_client = google.ComputeInstance, node.role == "client"
        own_disks = disks.to_map(lambda label, disk: (label, disk), where=lambda _, disk: disk.node == key)
        script = fn.templatefile(
            f"{ref('path.module')}/templates/startup.sh.tftpl",
            {
                "node": key,
                "is_client": is_client,
                "disks": own_disks,
                "file_system": name,
                "management_nid": management_nid,
                "reports": reports.name,
            },
        )
        address = when(is_client, None, addresses[key].address)
        return kind(
            name=f"{name}-{key}",
            machine_type=node.machine_type,
            labels={"cluster": name, "role": node.role},
            boot_disk=kind.BootDisk(initialize_params=kind.BootDisk.InitializeParams(image=image)),
            attached_disk=Dynamic(
                own_disks, lambda label, _: kind.AttachedDisk(source=targets[label].self_link, device_name=label)
            ),
            network_interface=[kind.NetworkInterface(subnetwork=subnetwork.self_link, network_ip=address)],
            service_account=kind.ServiceAccount(email=account.email, scopes=["cloud-platform"]),
            metadata={"startup-script": script},
        )

    instances = config.add("node", instance, for_each=nodes, depends_on=[firewall, may_report])
    waiter(config, name, reports, instances)

    config.output("mount_command", f"mount -t lustre {management_nid}:/{name} /mnt/{name}")
    sizes = disks.map(lambda _, disk: disk.gb, where=lambda _, disk: disk.target == "ost")
    config.output("capacity_gb", fn.sum(sizes))
    config.output("nodes", nodes.to_map(lambda key, node: (node.role, instances[key].name), group=True))
