# What every class needs. A class defines the functions that Invoke-Stage calls.
# Written for Windows PowerShell 5.1 as well as PowerShell 7.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$Lib = Split-Path $PSScriptRoot

function Read-ReleaseFile($Name) { [IO.File]::ReadAllText("$Dir/$Name") }

function Read-Lines($Name) { (Read-ReleaseFile $Name) -split "`n" | Where-Object { $_ } }

# Splits a file into words as sh would, but expands nothing.
function Read-Words($Name) {
    $part = '''(?<single>[^'']*)''|"(?<double>(?:\\.|[^"\\])*)"|\\(?<escaped>.)|(?<plain>[^\s''"\\]+)'
    $text = Read-ReleaseFile $Name
    if ([regex]::Replace($text, $part, '', 'Singleline') -match '[''"]') { throw "${Name}: a quote is not closed" }
    foreach ($word in [regex]::Matches($text, "(?:$part)+", 'Singleline')) {
        [regex]::Replace($word.Value, $part, {
            param($found)
            $groups = $found.Groups
            ($groups['double'].Value -replace '\\([\\"$`])', '$1') +
                $groups['single'].Value + $groups['escaped'].Value + $groups['plain'].Value
        }, 'Singleline')
    }
}

# Quotes as Windows programs expect. PowerShell 5.1 itself drops empty arguments and inner quotes.
function Join-Arguments($Words) {
    ($Words | ForEach-Object { '"' + ($_ -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }) -join ' '
}

function Find-Program($Name) {
    $found = Get-Command $Name -CommandType Application -ErrorAction SilentlyContinue | Select-Object -First 1
    if (-not $found) { throw "$Name is not installed, or not on the PATH" }
    $found.Source
}

# Fails if the service ends, or if a port is still closed after $Wait seconds. The class defines Test-Running and Test-Open.
function Wait-Ports($Ports) {
    $clock = [Diagnostics.Stopwatch]::StartNew()
    while ($true) {
        $closed = @($Ports | Where-Object { -not (Test-Open $_) })
        if (-not (Test-Running)) { Get-Log; throw 'the service ended soon after it was started' }
        if (-not $closed) { return }
        if ($clock.Elapsed.TotalSeconds -gt $Wait) { Get-Log; throw "the service runs, but after $Wait s it does not listen on port $closed" }
        Start-Sleep -Milliseconds 200
    }
}

function Invoke-Stage($Words) {
    $stage, $script:Id, $script:Uri, $script:Digest, $script:Authn, $script:Login, $script:Secret = $Words
    $script:Dir = "$env:SystemDrive/var/local/courier/artifact/$Id"
    try {
        if ($Id -notmatch '^[\w-]+$') { throw 'usage: service.ps1 setup|start|stop|state|log|cleanup ID' }
        if ($Authn -and $Secret -in '-', '') {
            $script:Secret = (New-Object IO.StreamReader([Console]::OpenStandardInput())).ReadToEnd()
        }
        switch ($stage) {
            'setup' { Invoke-Setup }
            'start' { $script:Wait = if ($Words[2]) { [int]$Words[2] } else { 60 }; Invoke-Start }
            'log' { Get-Log }
            'stop' { Invoke-Stop }
            'cleanup' { Invoke-Cleanup; if (Test-Path $Dir) { Remove-Item $Dir -Recurse -Force } }
            'state' { $state = Get-State; $state; exit @{ running = 0; stopped = 3; missing = 4 }[$state] }
            default { throw "there is no stage '$stage'" }
        }
    } catch {
        [Console]::Error.WriteLine($_.Exception.GetBaseException().Message)
        exit 1
    }
    exit 0
}
