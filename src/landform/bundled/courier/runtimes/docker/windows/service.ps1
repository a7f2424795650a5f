# Runs an image as the container ID. Docker must be installed.
. "$PSScriptRoot/../../lib/windows/common.ps1"

function Invoke-Docker($Words, $Text = '') {
    $start = New-Object Diagnostics.ProcessStartInfo((Find-Program docker), (Join-Arguments $Words))
    $start.UseShellExecute = $false
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $true
    $process = [Diagnostics.Process]::Start($start)
    $bytes = [Text.Encoding]::UTF8.GetBytes($Text)
    $process.StandardInput.BaseStream.Write($bytes, 0, $bytes.Length)
    $process.StandardInput.BaseStream.Close()
    $printed = $process.StandardOutput.ReadToEnd()
    $process.WaitForExit()
    if ($process.ExitCode) { throw "docker exited with status $($process.ExitCode)" }
    $printed.Trim()
}

function Test-Container { (Invoke-Docker 'ps', '--all', '--filter', "name=$Id", '--format', '{{.Names}}') -split "`n" -contains $Id }

function Get-Detail($Format) { Invoke-Docker 'container', 'inspect', '--format', $Format, $Id }

# The login lives in a directory of its own, and goes with it.
function Save-Image($Image) {
    if (-not $Secret) { return Invoke-Docker 'pull', '--quiet', '--', $Image }
    $registry = if ($Uri -match '^([^/]*[.:][^/]*|localhost)/') { $Matches[1] } else { 'https://index.docker.io/v1/' }
    $config = (New-Item "$Dir/login" -ItemType Directory -Force).FullName
    try {
        if ($Login) {
            Invoke-Docker ('--config', $config, 'login', '--username', $Login, '--password-stdin', $registry) $Secret
        } elseif ($Authn -eq 'bearer') {
            @{ auths = @{ $registry = @{ registrytoken = $Secret } } } | ConvertTo-Json -Depth 3 | Set-Content "$config/config.json"
        }
        Invoke-Docker '--config', $config, 'pull', '--quiet', '--', $Image
    } finally { Remove-Item $config -Recurse -Force }
}

function Invoke-Setup {
    [void](Find-Program docker)
    if ($env:COURIER_DEPENDENT -eq 'true') { return }
    $image = if ($Digest) { ($Uri -split '@')[0] + "@$Digest" } else { $Uri }
    Save-Image $image
    if (Test-Container) { return }
    # Values go by a file, out of the process list, except those of several lines, which such a file cannot hold.
    $variables = @(Read-Words 'envs')
    [IO.File]::WriteAllText("$Dir/env-file", @($variables -notmatch "`n") -join "`n")
    Invoke-Docker @(
        'create', '--name', $Id, '--restart', 'always', '--env-file', "$Dir/env-file"
        $variables -match "`n" | ForEach-Object { '--env', $_ }
        Read-Lines 'ports' | ForEach-Object { '--publish', "${_}:$_" }
        Read-Lines 'volumes' | ForEach-Object { '--volume', $_ }
        '--', $image
        Read-Words 'command'
    )
    Remove-Item "$Dir/env-file"
}

# The engine restarts a container that dies, so one that is up must also have had no restart.
function Test-Running { (Get-Detail '{{.State.Status}} {{.RestartCount}} {{.State.StartedAt}}') -eq $Started }

function Get-Health { Get-Detail '{{if .State.Health}}{{.State.Health.Status}}{{end}}' }

function Get-Log { Invoke-Docker 'logs', '--tail', '15', $Id }

# The engine's proxy accepts a connection whatever the container does, and closes it if nothing listens there.
function Test-Open($Port) {
    $client = New-Object Net.Sockets.TcpClient
    try {
        $client.Connect('127.0.0.1', [int]$Port)
        -not $client.Client.Poll(1000000, 'SelectRead') -or $client.Available -gt 0
    } catch { $false } finally { $client.Close() }
}

function Invoke-Start {
    [void](Invoke-Docker 'update', '--restart', 'always', $Id)
    [void](Invoke-Docker 'start', $Id)
    $script:Started = 'running ' + (Get-Detail '{{.RestartCount}} {{.State.StartedAt}}')
    Start-Sleep 3
    while ((Test-Running) -and (Get-Health) -eq 'starting') { Start-Sleep 1 }
    if (-not (Test-Running) -or (Get-Health) -eq 'unhealthy') {
        Get-Log
        throw 'the container ended or was unhealthy soon after it was started'
    }
    Wait-Ports @(Read-Lines 'ports')
}

# A daemon that starts up also starts the stopped containers whose policy is "always".
function Invoke-Stop {
    if (-not (Test-Container)) { return }
    [void](Invoke-Docker 'update', '--restart', 'no', $Id)
    [void](Invoke-Docker 'stop', $Id)
}

function Get-State {
    if (-not (Test-Container)) { 'missing' } elseif ((Get-Detail '{{.State.Status}}') -eq 'running') { 'running' } else { 'stopped' }
}

function Invoke-Cleanup {
    if (Test-Container) {
        [void](Invoke-Docker 'stop', $Id)
        [void](Invoke-Docker 'rm', '--force', '--volumes', $Id)
    }
}

Invoke-Stage $args
