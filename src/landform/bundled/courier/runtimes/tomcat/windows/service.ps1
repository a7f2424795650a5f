# Serves a WAR at / from a private CATALINA_BASE. Java must be installed.
. "$PSScriptRoot/../../lib/windows/common.ps1"
. "$Lib/windows/download.ps1"
. "$Lib/windows/process.ps1"

$TomcatUrl = 'https://archive.apache.org/dist/tomcat/tomcat-10/v10.1.16/bin/apache-tomcat-10.1.16.tar.gz'
$TomcatDigest = 'sha512:d469d0c68cf5e321bbc264c3148d28899e320942f34636e0aff3d79fc43e8472cd0420d0d3df5ef6ece4be4810a3f8fd518f605c5a9c13cac4e8f96f5f138e92'

function Get-Ports { if (Read-Lines 'ports') { Read-Lines 'ports' } else { 8080 } }

# An installed Tomcat, or else a private copy.
function Get-TomcatHome {
    if ($env:CATALINA_HOME -and (Test-Path "$env:CATALINA_HOME/bin/bootstrap.jar")) { return $env:CATALINA_HOME }
    # Save-Artifact sees these in place of the artifact's own.
    $Uri, $Digest, $Authn = $TomcatUrl, $TomcatDigest, ''
    Save-Artifact "$Dir/tomcat.tar.gz"
    [void](New-Item "$Dir/tomcat-home" -ItemType Directory -Force)
    & (Find-Program tar) -xzf "$Dir/tomcat.tar.gz" -C "$Dir/tomcat-home" --strip-components=1
    if ($LASTEXITCODE) { throw 'Tomcat could not be unpacked' }
    "$Dir/tomcat-home"
}

function Write-Configuration($TomcatHome, $To) {
    $defaults = "$TomcatHome/conf", "$TomcatHome/skel/conf" | Where-Object { Test-Path "$_/web.xml" } | Select-Object -First 1
    Copy-Item "$defaults/web.xml", "$defaults/catalina.properties", "$Lib/tomcat/logging.properties" $To
    $connectors = Get-Ports | ForEach-Object { (Get-Content "$Lib/tomcat/connector.xml" -Raw) -replace '@PORT@', $_ }
    (Get-Content "$Lib/tomcat/server.xml" -Raw) -replace '@CONNECTORS@', "$connectors" | Set-Content "$To/server.xml"
}

function Invoke-Setup {
    [void](Find-Program java)
    if ($env:COURIER_DEPENDENT -eq 'true') { return }
    $tomcat, $base = (Get-TomcatHome), "$Dir/tomcat"
    [void](New-Item "$base/conf", "$base/logs", "$base/temp", "$base/webapps" -ItemType Directory -Force)
    Write-Configuration $tomcat "$base/conf"
    Save-Artifact "$base/webapps/ROOT.war"
    New-JavaService @(
        '-classpath', ("$tomcat/bin/bootstrap.jar", "$tomcat/bin/tomcat-juli.jar" -join [IO.Path]::PathSeparator)
        "-Dcatalina.home=$tomcat", "-Dcatalina.base=$base", "-Djava.io.tmpdir=$base/temp"
        '-Djava.util.logging.manager=org.apache.juli.ClassLoaderLogManager'
        "-Djava.util.logging.config.file=$base/conf/logging.properties"
        'org.apache.catalina.startup.Bootstrap', 'start'
    )
}

function Invoke-Start {
    $log = "$Dir/tomcat/logs/deployment-failures.log"
    if (-not (Test-Running)) { Remove-Item $log -ErrorAction SilentlyContinue }
    Start-AndWatch @(Get-Ports)
    # Tomcat outlives a WAR that it cannot deploy, and would answer 404 to everything.
    $failures = Get-Content $log -ErrorAction SilentlyContinue
    if ($failures) {
        $failures -notmatch '^\s'
        Invoke-Stop
        throw 'Tomcat could not deploy the WAR'
    }
}

Invoke-Stage $args
