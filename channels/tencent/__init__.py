"""What the WeChat and WeCom channels have in common."""
