# A service that is one detached Java process, known by its pid and start time.

function New-JavaService($Words) {
    $variables = @(Read-Words 'envs' | ForEach-Object { "$_" })
    @{ program = Find-Program java; arguments = Join-Arguments $Words; variables = $variables } |
        ConvertTo-Json | Set-Content "$Dir/launch.json" -Encoding UTF8
    Copy-Item "$Lib/windows/launch.ps1" $Dir
}

function Get-ServiceProcess {
    if (-not (Test-Path "$Dir/pid")) { return }
    $number, $started = (Get-Content "$Dir/pid") -split ' '
    Get-Process -Id $number -ErrorAction SilentlyContinue | Where-Object {
        -not $_.HasExited -and [Math]::Abs($_.StartTime.ToFileTimeUtc() - [long]$started) -lt [TimeSpan]::TicksPerSecond
    }
}

# WinRM and OpenSSH end a command's children with it, but not a process that WMI starts.
function Start-Detached {
    $shell = (Get-Process -Id $PID).Path
    $arguments = Join-Arguments '-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'Bypass', '-File', "$Dir/launch.ps1"
    if (Get-Command Invoke-CimMethod -ErrorAction SilentlyContinue) {
        $created = Invoke-CimMethod Win32_Process -MethodName Create -Arguments @{ CommandLine = "`"$shell`" $arguments" }
        if ($created.ReturnValue) { throw "WMI could not start the service: code $($created.ReturnValue)" }
    } else {
        $start = New-Object Diagnostics.ProcessStartInfo($shell, $arguments)
        $start.UseShellExecute = $false
        $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
        [void][Diagnostics.Process]::Start($start)
    }
}

function Get-Listeners {
    $network = [Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties()
    $network.GetActiveTcpListeners() | ForEach-Object { "tcp $_" }
    $network.GetActiveUdpListeners() | ForEach-Object { "udp $_" }
}

# A listener that was there before the start is another program's.
function Test-Open($Port) { [bool](Get-Listeners | Where-Object { $_ -like "*:$Port" -and $ForeignListeners -notcontains $_ }) }

function Test-Running { [bool](Get-ServiceProcess) }

function Get-Log { Get-Content "$Dir/service.log", "$Dir/service-errors.log" -Tail 15 -ErrorAction SilentlyContinue }

# With no port to wait for, the service must outlive a few seconds. One that is running already must have its ports open too.
function Start-AndWatch($Ports) {
    $script:ForeignListeners = @()
    if (-not (Test-Running)) {
        $script:ForeignListeners = @(Get-Listeners)
        Remove-Item "$Dir/pid" -ErrorAction SilentlyContinue
        Start-Detached
        'courier-warning: on Windows nothing restarts the service after a crash or a reboot'
        foreach ($tick in 1..150) { if (-not (Test-Path "$Dir/pid")) { Start-Sleep -Milliseconds 200 } }
        if (-not $Ports) { Start-Sleep 3 }
    }
    Wait-Ports $Ports
}

function Invoke-Stop {
    $process = Get-ServiceProcess
    if ($process) {
        $process.Kill()
        if (-not $process.WaitForExit(15000)) { throw "the process $($process.Id) does not end" }
    }
}

function Get-State {
    if (Get-ServiceProcess) { 'running' } elseif (Test-Path "$Dir/launch.json") { 'stopped' } else { 'missing' }
}

function Invoke-Cleanup { Invoke-Stop }
