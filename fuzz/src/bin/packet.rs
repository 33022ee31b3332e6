#![no_main]

unhalt_fuzz::adapter_target!(unhalt_adapters::packet::PacketFile, "project/resume-packet.yaml");
