"""A camera on loopback, with a password. Arguments: PORT VIDEO h264|raw."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init([])
port, video, codec = sys.argv[1:]
factory = GstRtspServer.RTSPMediaFactory()
payloader = "rtph264pay config-interval=1" if codec == "h264" else "avdec_h264 ! rtpvrawpay mtu=30000"
factory.set_launch(f'( filesrc location="{video}" ! qtdemux ! h264parse ! {payloader} name=pay0 )')
role = "user, media.factory.access=true, media.factory.construct=true"
factory.add_role_from_structure(Gst.Structure.new_from_string(role))
token, login = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "user")
login.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", "hunter2"), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(login)
server.get_mount_points().add_factory("/rail", factory)
print("ready" if server.attach(None) else "failed", flush=True)
GLib.MainLoop().run()
