# The Windows twin of posix.sh. Lines that begin "::courier::" are answers.
param($Call)
$base = "$env:SystemDrive/var/local/courier"

function Say($Text) { [Console]::Out.WriteLine("`n::courier:: $Text"); [Console]::Out.Flush() }

# Windows has no modes, so a release is closed to all but its owner, the administrators and the system.
function Protect-Directory($Path) {
    if (-not (Get-Command icacls -ErrorAction SilentlyContinue)) { return }
    $grants = [Security.Principal.WindowsIdentity]::GetCurrent().User.Value, 'S-1-5-32-544', 'S-1-5-18' |
        ForEach-Object { "*${_}:(OI)(CI)F" }
    [void](icacls $Path /inheritance:r /grant:r $grants)
    if ($LASTEXITCODE) { throw "icacls could not protect $Path" }
}

function Write-Files($Directory, $Files) {
    foreach ($file in $Files.PSObject.Properties) {
        $path = "$Directory/$($file.Name)"
        [void][IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
        [IO.File]::WriteAllBytes($path, [Convert]::FromBase64String($file.Value))
    }
}

function Remove-Directory($Path) { if (Test-Path $Path) { Remove-Item $Path -Recurse -Force } }

function Lock-Base($Access, $Share) {
    while ($true) {
        try { return [IO.File]::Open("$base/lock", 'OpenOrCreate', $Access, $Share) }
        catch [IO.IOException] { Start-Sleep -Milliseconds 200 }
    }
}

function Test-Current { (Get-Content "$base/runtime/.tree" -Force -ErrorAction SilentlyContinue) -eq $Call.tree }

# Makes runtime/ a copy of the tree, and returns a shared lock that keeps other deployments from replacing it.
function Use-Tree {
    while ($true) {
        $lock = Lock-Base 'Read' 'Read'
        if (Test-Current) { return $lock }
        $lock.Close()
        if (-not (Test-Path "$base/trees/$($Call.tree)")) { return }
        $lock = Lock-Base 'ReadWrite' 'None'
        Remove-Directory "$base/runtime"
        Copy-Item "$base/trees/$($Call.tree)" "$base/runtime" -Recurse -Force
        Set-Content "$base/runtime/.tree" $Call.tree
        $lock.Close()
    }
}

function Invoke-Script {
    if (-not (Test-Path $release)) {
        Say 'absent'
        if ($Call.stage -ne 'cleanup' -or -not (Test-Path "$base/trees/$($Call.tree)")) { exit 0 }
    }
    $lock = Use-Tree
    if (-not $lock) { Say 'no-tree'; exit 0 }
    $place = "$base/runtime/$($Call.place)"
    $arguments = "-NoProfile -NonInteractive -ExecutionPolicy Bypass -File `"$place/service.ps1`" $($Call.arguments)"
    $byInput = $Call.quoted_secret -and (Test-Path "$place/options-v2")
    # Before version 6, PowerShell takes a lone dash for a parameter without a name.
    $last = if (-not $byInput) { $Call.quoted_secret } elseif ($PSVersionTable.PSVersion.Major -ge 6) { '-' } else { '""' }
    $start = New-Object Diagnostics.ProcessStartInfo('powershell', "$arguments $last")
    $start.UseShellExecute = $false
    $start.RedirectStandardInput = $true
    $process = [Diagnostics.Process]::Start($start)
    if ($byInput) {
        $bytes = [Text.Encoding]::UTF8.GetBytes($Call.secret)
        $process.StandardInput.BaseStream.Write($bytes, 0, $bytes.Length)
    }
    $process.StandardInput.BaseStream.Close()
    $process.WaitForExit()
    $lock.Close()
    exit $process.ExitCode
}

function Send-Request {
    $request = [Net.WebRequest]::Create($Call.url)
    $request.Proxy = $null
    $request.AllowAutoRedirect = $false
    $request.Timeout = $Call.seconds * 1000
    try { $response = $request.GetResponse() } catch [Net.WebException] {
        $response = $_.Exception.Response
        if (-not $response) { return Say "error $($_.Exception.GetBaseException().Message)" }
    }
    Say "status $([int]$response.StatusCode)"
    $response.Close()
}

$release = "$base/artifact/$($Call.release)"
Say "group $PID"
switch ($Call.action) {
    'prepare' {
        if (Test-Path $release) { Say 'exists'; exit 0 }
        Protect-Directory (New-Item $release -ItemType Directory).FullName
        Write-Files $release $Call.files
    }
    'write' { Write-Files $release $Call.files }
    'keep_tree' {
        $uploaded = "$base/trees/$([guid]::NewGuid())"
        Write-Files $uploaded $Call.files
        $lock = Lock-Base 'ReadWrite' 'None'
        if (Test-Path "$base/trees/$($Call.tree)") { Remove-Directory $uploaded } else { Move-Item $uploaded "$base/trees/$($Call.tree)" }
        $lock.Close()
    }
    'script' { Invoke-Script }
    'remove' { Remove-Directory $release }
    'address' { if (Test-Path $release) { Say "address $(Get-Content "$release/address" -ErrorAction SilentlyContinue)" } }
    'releases' {
        $files = Get-Item "$base/artifact/*/deployment-id" -ErrorAction SilentlyContinue
        $own = $files | Where-Object { (Get-Content $_.FullName -ErrorAction SilentlyContinue) -eq $Call.deployment }
        Say "releases $(($own | ForEach-Object { $_.Directory.Name }) -join '/')"
    }
    'ports' {
        $network = [Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties()
        $listeners = @($network.GetActiveTcpListeners()) + @($network.GetActiveUdpListeners())
        Say "ports $($listeners | ForEach-Object { $_.Port.ToString('X') })"
    }
    'request' { Send-Request }
    'kill' { taskkill /F /T /PID $Call.group }
}
